// The test files of a worker share their libraries, which take long to load. Our own modules hold state, such as the
// secrets that they have seen, so each file gets its own copy of those.
import { vi } from 'vitest';

vi.resetModules();
