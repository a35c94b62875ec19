export { startService } from '../../service/serve.js';
export { Bridge } from '../../src/bridge.js';
export { Authorization } from '../../src/hyperagent/official/authorization.js';
export { loadSettings } from '../../src/profile/settings.js';
