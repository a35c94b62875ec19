import { describe } from 'vitest';
import { defineCrashTests } from '../support/crash-tests.mjs';

describe.each([true, false])('with a status call: %s', (hasStatus) => defineCrashTests(hasStatus, 4));
