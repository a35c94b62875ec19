BEGIN TRANSACTION;
CREATE TABLE deliveries (
    endpoint TEXT NOT NULL REFERENCES endpoints (name) ON DELETE CASCADE,
    event_seq INTEGER NOT NULL REFERENCES events (seq) ON DELETE CASCADE,
    tries INTEGER NOT NULL DEFAULT 0, first_try_at INTEGER, next_try_at INTEGER NOT NULL, is_posting INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (endpoint, event_seq)
  );
CREATE TABLE endpoints (
    name TEXT PRIMARY KEY, config TEXT NOT NULL, paused_until INTEGER NOT NULL DEFAULT 0,
    last_error TEXT, last_success_at INTEGER, given_up INTEGER NOT NULL DEFAULT 0
  , is_gone INTEGER NOT NULL DEFAULT 0);
CREATE TABLE events (
    seq INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE, topic TEXT NOT NULL,
    run_id TEXT REFERENCES runs (id) ON DELETE CASCADE, created_at INTEGER NOT NULL,
    claimable_at INTEGER NOT NULL, lease_id TEXT, acknowledged INTEGER NOT NULL DEFAULT 0
  , detail TEXT);
INSERT INTO "events" VALUES(1,'evt_282f4c42a435e2a2d145ab92','run.completed','run_1bb0400c8769fae2f105a534',1798881627915,1798881627915,NULL,0,NULL);
CREATE TABLE facts (key TEXT PRIMARY KEY, value TEXT NOT NULL);
INSERT INTO "facts" VALUES('budget','{"usd":20}');
INSERT INTO "facts" VALUES('service caps','{"worker":"a474e68f-4e82-4c8b-a38b-86595326c471","caps":{}}');
INSERT INTO "facts" VALUES('written at','1798881627050.7825');
CREATE TABLE leases (id TEXT PRIMARY KEY, event_ids TEXT NOT NULL, created_at INTEGER NOT NULL);
CREATE TABLE lost_histories (fingerprint TEXT NOT NULL UNIQUE, why TEXT NOT NULL);
CREATE TABLE open_requests (
    id TEXT PRIMARY KEY, request TEXT NOT NULL, idempotency_key TEXT, worker TEXT NOT NULL, thread_id TEXT,
    sent TEXT NOT NULL, delivered INTEGER NOT NULL DEFAULT 0, expires_at INTEGER
  ) WITHOUT ROWID;
CREATE TABLE provider_threads (
    id TEXT PRIMARY KEY, route TEXT NOT NULL, session_id TEXT, tag TEXT NOT NULL,
    state TEXT NOT NULL CHECK (state IN ('busy', 'idle', 'retired')),
    worker TEXT, fingerprint TEXT, used_at INTEGER NOT NULL,
    may_be_running INTEGER NOT NULL DEFAULT 0, tries INTEGER NOT NULL DEFAULT 0, next_try_at INTEGER NOT NULL DEFAULT 0
  , account TEXT, reminders TEXT, last_message TEXT, last_turn INTEGER, base TEXT, note TEXT, memory TEXT) WITHOUT ROWID;
INSERT INTO "provider_threads" VALUES('t36a8cf7ed8124541bbcd261819941843','session','s5356f9bd4fc34c2f98f50a1715b7fb8d','axpxzcitcywo','busy','a474e68f-4e82-4c8b-a38b-86595326c471',NULL,1798881635726,0,0,0,'user',NULL,'zFv77fLcO9K6hGQC0uWyEuOFFkgFx_Q2g50AkSJgKaA',16,'-AaWGhzvBDuAd0bhkTt_6dWfEcx-O379xfMFYa7hytk','cut','{"model":"claude-fable-5","effort":"max","system":"47DEQpj8HBSa-_TImW-5JCeuQeRkm5NMpJWZG3hSuFU","tools":{},"reminders":"","compactions":0,"tail":["mVj--zE0EgKEOn2q-"],"session":""}');
INSERT INTO "provider_threads" VALUES('t41f4bf8a33ad4fb4b543ce52c9d74a7c','session','s6696856da8524b9a9e0b3af2db3e44be','uysuonuk9haw','busy','a474e68f-4e82-4c8b-a38b-86595326c471',NULL,1798881635855,0,0,0,'user',NULL,'kM0zsavbWzoDK0BLVIuA3LaAQNmZMbDWCeIZ3l0h1t0',20,'47DEQpj8HBSa-_TImW-5JCeuQeRkm5NMpJWZG3hSuFU','cut','{"model":"claude-fable-5","effort":"max","system":"47DEQpj8HBSa-_TImW-5JCeuQeRkm5NMpJWZG3hSuFU","tools":{"read":"jbGpdc3bNudSuLwM","write":"AcVv1-z7Qi6Qs2H0"},"reminders":"","compactions":0,"tail":["mAtC2M1UCUzqSzF5X"],"session":""}');
INSERT INTO "provider_threads" VALUES('t525fa47720784684b9f5709e7ec2ebdb','session','s539e849d8edc4f84ac63548357939556','ukjgrz5edmp8','idle','a474e68f-4e82-4c8b-a38b-86595326c471','X2bbM-bCmGy0JqE8Ye6ozdvlmX6DUrPwujp8swRUdfY',1798881627829,0,0,0,'user',NULL,'kMKWKam4eoiNB1U9sczTj1yDip7FPtp47-TnG4HOfHI',4,'47DEQpj8HBSa-_TImW-5JCeuQeRkm5NMpJWZG3hSuFU',NULL,'{"model":"claude-fable-5","effort":"max","system":"47DEQpj8HBSa-_TImW-5JCeuQeRkm5NMpJWZG3hSuFU","tools":{},"reminders":"","compactions":0,"tail":["mJ6z88j86fyEmaJpg"],"session":""}');
INSERT INTO "provider_threads" VALUES('t8551c56ea5264c56bb488314e1de6250','session','sb030115acdee4ee2a8e883a3504397f3','a2ikqr0gew6a','idle','a474e68f-4e82-4c8b-a38b-86595326c471',NULL,1798881628698,0,0,0,'user',NULL,'6NB9fKp61LDtZxgpVwSpmC5nGskOUtsUou0NSszbtHk',14,'47DEQpj8HBSa-_TImW-5JCeuQeRkm5NMpJWZG3hSuFU','cut','{"model":"claude-fable-5","effort":"max","system":"47DEQpj8HBSa-_TImW-5JCeuQeRkm5NMpJWZG3hSuFU","tools":{},"reminders":"","compactions":0,"tail":["m2x6VRcjO9AghAIm1"],"session":""}');
INSERT INTO "provider_threads" VALUES('t8bb032a7b71841d1844953f39e005bdf','session','sd58a8658d4ac412fb7b89cd0e4fc48d9','ln97i827giud','idle','a474e68f-4e82-4c8b-a38b-86595326c471','zf4v1nS_GH1yD-aFkH4OlHsGHMVG6ftPQl_15gIB6kE',1798881628423,0,0,0,'user',NULL,'VxNt8_v1Z9gdICfDChYrMtvrv5EiWFCF0PBX0Gb8WCg',10,'mixQ6BxDKtWqbnGmBjPvc5gNA5Cv8YcO7DGefFcyGFw','aside','{"model":"claude-fable-5","effort":"max","system":"47DEQpj8HBSa-_TImW-5JCeuQeRkm5NMpJWZG3hSuFU","tools":{},"reminders":"","compactions":0,"tail":[],"session":""}');
INSERT INTO "provider_threads" VALUES('tca5b25ee2f89442c9b4c9502201ad091','session','sce74240d0bfe47c2a8c29c198c37eaaa','3xzion4kmjm4','idle','a474e68f-4e82-4c8b-a38b-86595326c471','gk9626qxqc3e6OWlOCJgPwuGJUNQTx__4_WcNLGEiAo',1798881627773,0,0,0,'user',NULL,'szSxK6PJXw36qsan5GzWIZeP1-jTHuaRrg5jGuDa-Gg',2,'47DEQpj8HBSa-_TImW-5JCeuQeRkm5NMpJWZG3hSuFU',NULL,'{"model":"claude-fable-5","effort":"max","system":"47DEQpj8HBSa-_TImW-5JCeuQeRkm5NMpJWZG3hSuFU","tools":{"read":"jbGpdc3bNudSuLwM","write":"AcVv1-z7Qi6Qs2H0"},"reminders":"","compactions":0,"tail":["ms-Gw9gQjUw3im046"],"session":""}');
CREATE TABLE requests (
    id TEXT PRIMARY KEY, fingerprint TEXT NOT NULL, keys TEXT NOT NULL, worker TEXT NOT NULL, thread_id TEXT,
    state TEXT NOT NULL, turn TEXT NOT NULL, failure TEXT, ended_at INTEGER
  ) WITHOUT ROWID;
INSERT INTO "requests" VALUES('135343e0ae9bd0d027d3ec3e','LzLSEI_LiaUGQqcExNZdDRhxU6ck6d3hk9mLNtSRubE','[]','a474e68f-4e82-4c8b-a38b-86595326c471','t36a8cf7ed8124541bbcd261819941843','running','{"id":16,"route":"session","trace":{"digests":["zFv77fLcO9K6hGQC0uWyEuOFFkgFx_Q2g50AkSJgKaA"],"mark":"newest"},"notice":""}','null',NULL);
INSERT INTO "requests" VALUES('4f344742a5d1bed42ac309d2','obStkPhNs5mN55Q_WU5Q31zyWGtM1nq82FTKTjnTzO0','["efB2q90Zp1Lbcme__y-QIhYdEg3qkZ_ayi_9_CTKjJY"]','a474e68f-4e82-4c8b-a38b-86595326c471','t525fa47720784684b9f5709e7ec2ebdb','delivered','{"id":4,"route":"session","trace":{"digests":["kMKWKam4eoiNB1U9sczTj1yDip7FPtp47-TnG4HOfHI"],"mark":[]},"notice":""}','null',1798881627829);
INSERT INTO "requests" VALUES('99d54757b8324886d61b553e','A1N4EuKIzzAcxH5MxfHD59sIAAkEWOZKm0z8Af995VU','[]','a474e68f-4e82-4c8b-a38b-86595326c471','t41f4bf8a33ad4fb4b543ce52c9d74a7c','running','{"id":20,"route":"session","trace":{"digests":["kM0zsavbWzoDK0BLVIuA3LaAQNmZMbDWCeIZ3l0h1t0"],"mark":"newest"},"notice":"","repairing":"call","earlierChars":0}','null',NULL);
INSERT INTO "requests" VALUES('c9c54a0baebd6ae6b9eff900','CgZbGTcKP70IwO3TLFCyl0rzE2v_t4ZXWNPtG9nnXwU','["XSipD0SYqBRh77r29iihnZd4OQu1yBo5Pdk2GBzD2CY"]','a474e68f-4e82-4c8b-a38b-86595326c471','t8551c56ea5264c56bb488314e1de6250','failed','{"id":14,"route":"session","trace":{"digests":["6NB9fKp61LDtZxgpVwSpmC5nGskOUtsUou0NSszbtHk"],"mark":[]},"notice":""}','{"code":"turn_failed","reason":"Hyperagent says that the turn failed."}',1798881628697);
CREATE TABLE run_requests (run_id TEXT PRIMARY KEY REFERENCES runs (id) ON DELETE CASCADE, request TEXT NOT NULL);
INSERT INTO "run_requests" VALUES('run_1bb0400c8769fae2f105a534','{"model":"fable-5","prompt":"A finished run","effort":"low","caps":{}}');
INSERT INTO "run_requests" VALUES('run_0a004a4eb0e39689c59d661c','{"model":"fable-5","prompt":"A slow run","caps":{}}');
CREATE TABLE run_text (
    seq INTEGER PRIMARY KEY, run_id TEXT NOT NULL REFERENCES runs (id) ON DELETE CASCADE, piece TEXT NOT NULL
  );
INSERT INTO "run_text" VALUES(1,'run_1bb0400c8769fae2f105a534','"First answer"');
CREATE TABLE runs (
    seq INTEGER PRIMARY KEY AUTOINCREMENT, id TEXT NOT NULL UNIQUE, request_key TEXT UNIQUE,
    kind TEXT NOT NULL CHECK (kind IN ('chat', 'run')), account TEXT NOT NULL, model TEXT NOT NULL,
    state TEXT NOT NULL CHECK (state IN ('running', 'completed', 'failed', 'cancelled')),
    carrier TEXT, thread_id TEXT, created_thread INTEGER NOT NULL, sent INTEGER NOT NULL DEFAULT 0,
    created_at INTEGER NOT NULL, deadline INTEGER NOT NULL, finished_at INTEGER, recovered INTEGER NOT NULL DEFAULT 0,
    error TEXT NOT NULL DEFAULT 'null', mark TEXT NOT NULL DEFAULT 'null'
  , effort TEXT NOT NULL DEFAULT 'max', client TEXT NOT NULL DEFAULT 'unknown', user_id TEXT, turn_id INTEGER, started_at INTEGER, unconfirmed INTEGER NOT NULL DEFAULT 0);
INSERT INTO "runs" VALUES(1,'run_1bb0400c8769fae2f105a534','"done"','run','@ACCOUNT@/auto','fable-5','completed',NULL,'te107933176784332abe677d66d9edc14',1,1,1798881627849,1798882227849,1798881627915,0,'null','[]','low','node','user',6,1798881627849,0);
INSERT INTO "runs" VALUES(2,'run_0a004a4eb0e39689c59d661c',NULL,'run','@ACCOUNT@/auto','fable-5','running','a474e68f-4e82-4c8b-a38b-86595326c471','t8c18848bdbbf4f6d937f484d787ec922',1,1,1798881635966,1798882235966,NULL,0,'null','[]','max','node','user',22,1798881635966,0);
CREATE TABLE thread_contexts (
    id TEXT PRIMARY KEY, tokens INTEGER NOT NULL, compactions INTEGER NOT NULL DEFAULT 0, booked TEXT
  ) WITHOUT ROWID;
INSERT INTO "thread_contexts" VALUES('t36a8cf7ed8124541bbcd261819941843',900,0,'{"input":900,"output":70,"cacheRead":600,"cacheWrite":200}');
INSERT INTO "thread_contexts" VALUES('t41f4bf8a33ad4fb4b543ce52c9d74a7c',900,0,'{"input":900,"output":70,"cacheRead":600,"cacheWrite":200}');
INSERT INTO "thread_contexts" VALUES('t525fa47720784684b9f5709e7ec2ebdb',900,0,'{"input":900,"output":70,"cacheRead":600,"cacheWrite":200}');
INSERT INTO "thread_contexts" VALUES('t8551c56ea5264c56bb488314e1de6250',900,0,'{"input":900,"output":70,"cacheRead":600,"cacheWrite":200}');
INSERT INTO "thread_contexts" VALUES('t8bb032a7b71841d1844953f39e005bdf',900,0,'{"input":900,"output":71,"cacheRead":600,"cacheWrite":200}');
INSERT INTO "thread_contexts" VALUES('tca5b25ee2f89442c9b4c9502201ad091',900,0,'{"input":900,"output":70,"cacheRead":600,"cacheWrite":200}');
INSERT INTO "thread_contexts" VALUES('te107933176784332abe677d66d9edc14',900,0,'{"input":900,"output":70,"cacheRead":600,"cacheWrite":200}');
CREATE TABLE thread_costs (id TEXT PRIMARY KEY, total_usd REAL NOT NULL) WITHOUT ROWID;
INSERT INTO "thread_costs" VALUES('t36a8cf7ed8124541bbcd261819941843',0.5);
INSERT INTO "thread_costs" VALUES('t41f4bf8a33ad4fb4b543ce52c9d74a7c',0.5);
INSERT INTO "thread_costs" VALUES('t525fa47720784684b9f5709e7ec2ebdb',0.5);
INSERT INTO "thread_costs" VALUES('t8551c56ea5264c56bb488314e1de6250',0.5);
INSERT INTO "thread_costs" VALUES('t8bb032a7b71841d1844953f39e005bdf',1.0);
INSERT INTO "thread_costs" VALUES('tca5b25ee2f89442c9b4c9502201ad091',0.5);
INSERT INTO "thread_costs" VALUES('te107933176784332abe677d66d9edc14',0.5);
CREATE TABLE turn_totals (
    day TEXT NOT NULL, model TEXT NOT NULL, effort TEXT NOT NULL, client TEXT NOT NULL,
    turns INTEGER NOT NULL DEFAULT 0, repairs INTEGER NOT NULL DEFAULT 0, estimated_turns INTEGER NOT NULL DEFAULT 0,
    input_tokens INTEGER NOT NULL DEFAULT 0, output_tokens INTEGER NOT NULL DEFAULT 0,
    saved_tokens INTEGER NOT NULL DEFAULT 0, cost_usd REAL NOT NULL DEFAULT 0, priced_turns INTEGER NOT NULL DEFAULT 0,
    reused_turns INTEGER NOT NULL DEFAULT 0, joins INTEGER NOT NULL DEFAULT 0, cache_read_tokens INTEGER NOT NULL DEFAULT 0, cache_write_tokens INTEGER NOT NULL DEFAULT 0, cacheable_tokens INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (day, model, effort, client)
  ) WITHOUT ROWID;
INSERT INTO "turn_totals" VALUES('@DAY@','fable-5','low','node',1,0,0,900,70,0,0.5,1,0,0,600,200,900);
INSERT INTO "turn_totals" VALUES('@DAY@','fable-5','max','OpenAI',9,1,2,6373,491,7,3.5,7,2,0,4200,1400,6300);
INSERT INTO "turn_totals" VALUES('@DAY@','fable-5','max','node',1,0,1,3,0,0,0.0,0,0,0,0,0,0);
CREATE TABLE turns (
    id INTEGER PRIMARY KEY AUTOINCREMENT, started_at INTEGER NOT NULL, day TEXT NOT NULL, worker TEXT NOT NULL,
    model TEXT NOT NULL, effort TEXT NOT NULL, client TEXT NOT NULL, kind TEXT NOT NULL, route TEXT NOT NULL,
    thread_id TEXT, account TEXT, why_new TEXT, outcome TEXT NOT NULL, ended_at INTEGER,
    input_tokens INTEGER NOT NULL, output_tokens INTEGER NOT NULL DEFAULT 0, estimated INTEGER NOT NULL DEFAULT 1,
    saved_tokens INTEGER NOT NULL DEFAULT 0, joins INTEGER NOT NULL DEFAULT 0,
    cost_usd REAL, cost_included INTEGER NOT NULL DEFAULT 0, awaits_cost INTEGER NOT NULL DEFAULT 0
  , model_id TEXT, cache_read_tokens INTEGER, cache_write_tokens INTEGER);
INSERT INTO "turns" VALUES(2,1798881627736,'@DAY@','a474e68f-4e82-4c8b-a38b-86595326c471','fable-5','max','OpenAI','completion','session','tca5b25ee2f89442c9b4c9502201ad091','user','first_message','completed',1798881627757,900,70,0,0,0,0.5,0,0,'claude-fable-5',600,200);
INSERT INTO "turns" VALUES(4,1798881627818,'@DAY@','a474e68f-4e82-4c8b-a38b-86595326c471','fable-5','max','OpenAI','completion','session','t525fa47720784684b9f5709e7ec2ebdb','user','first_message','completed',1798881627824,900,70,0,0,0,0.5,0,0,'claude-fable-5',600,200);
INSERT INTO "turns" VALUES(6,1798881627881,'@DAY@','a474e68f-4e82-4c8b-a38b-86595326c471','fable-5','low','node','run','session','te107933176784332abe677d66d9edc14','user','first_message','completed',1798881627914,900,70,0,0,0,0.5,0,0,'claude-fable-5',600,200);
INSERT INTO "turns" VALUES(8,1798881628117,'@DAY@','a474e68f-4e82-4c8b-a38b-86595326c471','fable-5','max','OpenAI','completion','session','t8bb032a7b71841d1844953f39e005bdf','user','first_message','completed',1798881628180,900,70,0,0,0,0.5,0,0,'claude-fable-5',600,200);
INSERT INTO "turns" VALUES(10,1798881628273,'@DAY@','a474e68f-4e82-4c8b-a38b-86595326c471','fable-5','max','OpenAI','completion','session','t8bb032a7b71841d1844953f39e005bdf','user',NULL,'completed',1798881628347,900,71,0,7,0,0.5,0,0,'claude-fable-5',600,200);
INSERT INTO "turns" VALUES(12,1798881628536,'@DAY@','a474e68f-4e82-4c8b-a38b-86595326c471','fable-5','max','OpenAI','completion','session','t36a8cf7ed8124541bbcd261819941843','user','first_message','completed',1798881628573,900,70,0,0,0,0.5,0,0,'claude-fable-5',600,200);
INSERT INTO "turns" VALUES(14,1798881628683,'@DAY@','a474e68f-4e82-4c8b-a38b-86595326c471','fable-5','max','OpenAI','completion','session','t8551c56ea5264c56bb488314e1de6250','user','first_message','failed',1798881628697,900,70,0,0,0,0.5,0,0,'claude-fable-5',600,200);
INSERT INTO "turns" VALUES(16,1798881635725,'@DAY@','a474e68f-4e82-4c8b-a38b-86595326c471','fable-5','max','OpenAI','completion','session','t36a8cf7ed8124541bbcd261819941843','user',NULL,'running',NULL,4,0,1,0,0,NULL,0,0,NULL,NULL,NULL);
INSERT INTO "turns" VALUES(18,1798881635834,'@DAY@','a474e68f-4e82-4c8b-a38b-86595326c471','fable-5','max','OpenAI','completion','session','t41f4bf8a33ad4fb4b543ce52c9d74a7c','user','first_message','completed',1798881635854,900,70,0,0,0,0.5,0,0,'claude-fable-5',600,200);
INSERT INTO "turns" VALUES(20,1798881635855,'@DAY@','a474e68f-4e82-4c8b-a38b-86595326c471','fable-5','max','OpenAI','repair','session','t41f4bf8a33ad4fb4b543ce52c9d74a7c','user',NULL,'running',NULL,69,0,1,0,0,NULL,1,0,NULL,NULL,NULL);
INSERT INTO "turns" VALUES(22,1798881636014,'@DAY@','a474e68f-4e82-4c8b-a38b-86595326c471','fable-5','max','node','run','session','t8c18848bdbbf4f6d937f484d787ec922','user','first_message','running',NULL,3,0,1,0,0,NULL,0,0,NULL,NULL,NULL);
CREATE TABLE usage (
    day TEXT NOT NULL, model TEXT NOT NULL, turns INTEGER NOT NULL, repairs INTEGER NOT NULL,
    estimated_turns INTEGER NOT NULL, input_tokens INTEGER NOT NULL, output_tokens INTEGER NOT NULL,
    saved_tokens INTEGER NOT NULL, cost_usd REAL, PRIMARY KEY (day, model)
  ) WITHOUT ROWID;
CREATE TABLE user_thread_efforts (id TEXT PRIMARY KEY, effort TEXT NOT NULL) WITHOUT ROWID;
INSERT INTO "user_thread_efforts" VALUES('t8c18848bdbbf4f6d937f484d787ec922','max');
INSERT INTO "user_thread_efforts" VALUES('te107933176784332abe677d66d9edc14','low');
CREATE TABLE user_threads (id TEXT PRIMARY KEY, route TEXT NOT NULL, session_id TEXT, model TEXT);
INSERT INTO "user_threads" VALUES('te107933176784332abe677d66d9edc14','session','s76098b742ca349dda671b2c5837455f1','fable-5');
INSERT INTO "user_threads" VALUES('t8c18848bdbbf4f6d937f484d787ec922','session','s69368f1edb284457813e924643adf3fd','fable-5');
CREATE TABLE workers (id TEXT PRIMARY KEY, pid INTEGER NOT NULL, role TEXT NOT NULL, account TEXT NOT NULL);
INSERT INTO "workers" VALUES('a474e68f-4e82-4c8b-a38b-86595326c471',19689,'service','@ACCOUNT@/auto');
CREATE INDEX open_runs ON runs (seq) WHERE state = 'running' OR carrier IS NOT NULL;
CREATE INDEX text_of_run ON run_text (run_id);
CREATE INDEX open_events ON events (seq) WHERE acknowledged = 0;
CREATE INDEX events_of_run ON events (run_id);
CREATE INDEX deliveries_of_event ON deliveries (event_seq);
CREATE INDEX turns_of_thread ON turns (thread_id);
CREATE INDEX open_turns ON turns (id) WHERE ended_at IS NULL;
CREATE INDEX unpriced_turns ON turns (ended_at) WHERE awaits_cost = 1 AND cost_usd IS NULL;
CREATE TRIGGER count_turn AFTER INSERT ON turns BEGIN
    INSERT OR IGNORE INTO turn_totals (day, model, effort, client) VALUES (new.day, new.model, new.effort, new.client);
    UPDATE turn_totals SET turns = turns + 1, repairs = repairs + (new.kind = 'repair'),
      estimated_turns = estimated_turns + 1, input_tokens = input_tokens + new.input_tokens,
      reused_turns = reused_turns + (new.why_new IS NULL AND new.kind = 'completion')
    WHERE (day, model, effort, client) = (new.day, new.model, new.effort, new.client);
  END;
CREATE TRIGGER recount_turn AFTER UPDATE OF input_tokens, output_tokens, saved_tokens, joins, cost_usd ON turns BEGIN
    UPDATE turn_totals SET estimated_turns = estimated_turns + new.estimated - old.estimated,
      input_tokens = input_tokens + new.input_tokens - old.input_tokens,
      output_tokens = output_tokens + new.output_tokens - old.output_tokens,
      saved_tokens = saved_tokens + new.saved_tokens - old.saved_tokens, joins = joins + new.joins - old.joins,
      cost_usd = cost_usd + coalesce(new.cost_usd, 0) - coalesce(old.cost_usd, 0),
      priced_turns = priced_turns + (new.cost_usd IS NOT NULL) - (old.cost_usd IS NOT NULL)
    WHERE (day, model, effort, client) = (new.day, new.model, new.effort, new.client);
  END;
CREATE TRIGGER uncount_turn AFTER DELETE ON turns WHEN old.outcome = 'sending' BEGIN
    UPDATE turn_totals SET turns = turns - 1, repairs = repairs - (old.kind = 'repair'),
      estimated_turns = estimated_turns - 1, input_tokens = input_tokens - old.input_tokens, joins = joins - old.joins,
      reused_turns = reused_turns - (old.why_new IS NULL AND old.kind = 'completion')
    WHERE (day, model, effort, client) = (old.day, old.model, old.effort, old.client);
  END;
CREATE INDEX equal_requests ON requests (fingerprint);
CREATE INDEX live_threads ON provider_threads (used_at, state, fingerprint, base, note) WHERE state != 'retired';
CREATE INDEX runs_of_thread ON runs (thread_id);
CREATE TRIGGER recount_cache AFTER UPDATE OF cache_read_tokens ON turns BEGIN
    UPDATE turn_totals SET
      cache_read_tokens = cache_read_tokens + coalesce(new.cache_read_tokens, 0) - coalesce(old.cache_read_tokens, 0),
      cache_write_tokens = cache_write_tokens + coalesce(new.cache_write_tokens, 0) - coalesce(old.cache_write_tokens, 0),
      cacheable_tokens = cacheable_tokens + iif(new.cache_read_tokens IS NULL, 0, new.input_tokens)
        - iif(old.cache_read_tokens IS NULL, 0, old.input_tokens)
    WHERE (day, model, effort, client) = (new.day, new.model, new.effort, new.client);
  END;
CREATE TRIGGER uncount_reservation AFTER DELETE ON turns WHEN old.outcome = 'reserved' BEGIN
    UPDATE turn_totals SET turns = turns - 1, repairs = repairs - (old.kind = 'repair'),
      estimated_turns = estimated_turns - 1, input_tokens = input_tokens - old.input_tokens,
      reused_turns = reused_turns - (old.why_new IS NULL AND old.kind = 'completion')
    WHERE (day, model, effort, client) = (old.day, old.model, old.effort, old.client);
  END;
CREATE VIEW day_totals AS
    SELECT * FROM turn_totals WHERE turns > 0
    UNION ALL
    SELECT day, model, 'max', 'unknown', turns, repairs, estimated_turns, input_tokens, output_tokens, saved_tokens,
      coalesce(cost_usd, 0), iif(cost_usd IS NULL, 0, turns), 0, 0, 0, 0, 0 FROM usage;
CREATE INDEX resent_turns ON turns (day, why_new, input_tokens, cost_usd) WHERE why_new != 'first_message';
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('turns',22);
INSERT INTO "sqlite_sequence" VALUES('runs',2);
INSERT INTO "sqlite_sequence" VALUES('events',1);
COMMIT;
PRAGMA user_version = 3;
