// Runs first in each Node process of a test script, and makes Jest, Vitest or Mocha report.
const { realpathSync } = require('fs');
const path = require('path');
const { say, record, withdraw } = require('./report.cjs');

/** @typedef {{ type?: string, file?: string, title: string, titlePath?: () => string[] }} MochaTest */

const keepGoing = Boolean(process.env.MARINA_KEEP_GOING);
/** @param {string} flag */
const has = (flag) => process.argv.some((word) => word.split('=')[0] === flag);

/**
 * @param {string} flag
 * @param {string} name
 */
function addReporter(flag, name) {
  if (has('--')) return;
  if (!has(flag)) process.argv.push(`${flag}=default`);
  process.argv.push(`${flag}=${path.join(__dirname, name)}`);
  if (keepGoing && !has('--bail')) process.argv.push('--bail=0');
  withdraw();
}

/** @param {string} folder */
function listenToMocha(folder) {
  const Mocha = require(folder);
  const { emit } = Mocha.Runner.prototype;
  /** @type {Record<string, 'passed' | 'failed' | 'skipped' | undefined>} */
  const outcomes = { pass: 'passed', fail: 'failed', pending: 'skipped' };
  /** @type {unknown} */
  let outermost;
  /**
   * @param {string} event
   * @param {MochaTest} test
   */
  Mocha.Runner.prototype.emit = function (event, test) {
    if (event === 'start' && !outermost) {
      outermost = this;
      withdraw();
      say('begin');
    }
    if (this === outermost && event === 'end') say('end');
    if (this === outermost && outcomes[event]) {
      const names = test.titlePath ? test.titlePath() : [test.title];
      // A hook that fails keeps the rest of its suite from running.
      if (test.type === 'hook') record('unloadable', test.file, names.slice(0, -1));
      else record(outcomes[event], test.file, names);
    }
    return emit.apply(this, arguments);
  };
  say('expect');
}

try {
  const program = realpathSync(process.argv[1]);
  const mocha = /^(.*\/node_modules\/mocha)\/(bin\/_?mocha|lib\/cli\/cli)(\.c?js)?$/.exec(program);
  if (mocha) listenToMocha(mocha[1]);
  else if (/\/node_modules\/jest(-cli)?\/bin\/jest\.js$/.test(program)) addReporter('--reporters', 'jest.cjs');
  else if (/\/node_modules\/vitest\/vitest\.mjs$/.test(program)) addReporter('--reporter', 'vitest.mjs');
} catch {
  // No program, or a runner of another shape: its tests still run, unnamed.
}
