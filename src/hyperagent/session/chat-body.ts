/** Off, because text planted in a repository must not reach the account's sandbox, browser, mail or chat. */
const REMOTE_ABILITIES = [
  'enableExecuteScript',
  'enablePersistentSandbox',
  'enableWebpage',
  'enableSlides',
  'tablesEnabled',
  'globalTablesEnabled',
  'documentsEnabled',
  'enableBrowser',
  'enableImageGeneration',
  'enableVideoGeneration',
  'enableAudioGeneration',
  'enableTranscription',
  'enableAvatarVideo',
  'enableExaFindSimilar',
  'enableExaAnswer',
  'enableExaResearch',
  'enableExaWebsets',
  'enableGeoTools',
  'enableThreadSearch',
  'hyperAppsEnabled',
  'residentialProxyEnabled',
  'solveCaptchasEnabled',
];

const THREAD_TOOLS = [
  'execute-script',
  'persistent-sandbox',
  'webpage',
  'slides',
  'tables',
  'browser',
  'image-generation',
  'video-generation',
  'audio-generation',
  'transcribeaudio',
  'avatar-video',
  'exafindsimilar',
  'exaanswer',
  'exaresearch',
  'exawebsets',
  'geocode',
  'hyperapps',
  'documents',
  'searchthreads',
  'globalTablesEnabled',
];

/** With these on, the user's code would feed the account's memories. */
export const NO_LEARNING: object = {
  enableKnowledgeDiscovery: false,
  enableMemorySuggestions: false,
  enableSkillSuggestions: false,
  enablePromptSuggestions: false,
};

const CHAT_OPTIONS = {
  unifiedStream: true,
  injectPlanMode: false,
  debug: false,
  enabledIntegrations: [],
  integrationMode: 'disabled',
  ...Object.fromEntries(REMOTE_ABILITIES.map((ability) => [ability, false])),
};

export function chatOptions(canSearch: boolean): object {
  return { ...CHAT_OPTIONS, enableWebSearch: canSearch, searchMode: canSearch ? 'exa' : 'native' };
}

/** A thread's own switches, which Hyperagent takes as JSON text. */
export function toolSettings(canSearch: boolean): { toolSettings: string } {
  const off = Object.fromEntries(THREAD_TOOLS.map((tool) => [tool, false]));
  return { toolSettings: JSON.stringify({ ...off, 'web-search': canSearch, 'exa-mode': canSearch }) };
}
