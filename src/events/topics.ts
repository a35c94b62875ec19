/** A new topic needs a migration that gives it to the endpoints which have all the others. */
export const TOPICS = [
  'run.completed',
  'run.failed',
  'session.expired',
  'session.restored',
  'delivery.test',
  'budget.warning',
  'budget.reached',
] as const;
export type Topic = (typeof TOPICS)[number];

export const ENDPOINT_KINDS = ['webhook', 'openclaw', 'openresponses'] as const;
