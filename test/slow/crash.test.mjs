// With no status call, each recovered answer has to stand still for 20 s, so this takes minutes.
import { defineCrashTests } from '../support/crash-tests.mjs';

defineCrashTests(false);
