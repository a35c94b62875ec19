/** Off, because text planted in a repository must not reach the account's sandbox, browser, mail or chat. */
const REMOTE_ABILITIES = [
  'enableExecuteScript',
  'enablePersistentSandbox',
  'enableWebpage',
  'enableSlides',
  'tablesEnabled',
  'globalTablesEnabled',
  'documentsEnabled',
  'enableWebSearch',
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

/** The fields that are the same in every chat call. */
export const CHAT_OPTIONS: object = {
  unifiedStream: true,
  injectPlanMode: false,
  debug: false,
  enabledIntegrations: [],
  integrationMode: 'disabled',
  searchMode: 'none',
  ...Object.fromEntries(REMOTE_ABILITIES.map((ability) => [ability, false])),
};
