// The suites of the sandbox's files, with the real sandbox-runtime. See support/backend.ts.
import './enter.test.ts';
import './home.test.ts';
import './keeper.test.ts';
import './daily.slow.ts';
