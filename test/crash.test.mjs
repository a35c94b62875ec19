import { defineCrashTests } from './support/crash-tests.mjs';

defineCrashTests(true, 1);
