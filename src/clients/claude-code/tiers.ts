/** Which of our models stands in for Fable and Opus, and which for Sonnet and Haiku. */
export const CLAUDE_TIERS = { large: 'fable-5', small: 'gpt-5.6-sol' } as const;
