// A reporter for `node --test` that prints what Node's default one would.
const { readFileSync } = require('node:fs');
const path = require('node:path');
const { Readable } = require('node:stream');
const { spec, tap } = require('node:test/reporters');
const { fileURLToPath } = require('node:url');
const { say, record, wantedFiles, withdraw } = require('./report.cjs');

/** @typedef {import('node:test/reporters').TestEvent} TestEvent */

const FIRST_VERSION_WITH_SPEC_BY_DEFAULT = 23;

// With the preload still there, the process of a file that is not wanted ends at once.
withdraw(wantedFiles ? '--test-reporter' : '');
if (wantedFiles) process.env.MARINA_NODE_FILES = 'wanted';

/**
 * @param {AsyncIterable<TestEvent>} events
 * @returns {AsyncGenerator<TestEvent, void>}
 */
async function* recorded(events) {
  /** @type {string[]} */
  const names = [];
  /** @type {string | undefined} */
  let file;
  say('begin');
  for await (const event of events) {
    const { type, data } = event;
    if (type === 'test:start') {
      names.splice(data.nesting, Infinity, data.name);
      if (data.nesting === 0) file = data.file?.startsWith('file:') ? fileURLToPath(data.file) : data.file;
    } else if (type === 'test:pass' || type === 'test:fail') {
      const outcome = data.skip || data.todo ? 'skipped' : type === 'test:pass' ? 'passed' : 'failed';
      const isFile = data.nesting === 0 && path.resolve(data.name) === file;
      const isSuite = outcome === 'passed' && data.details.type === 'suite';
      if (!isFile) record(isSuite ? 'suite' : outcome, file, [...names.slice(0, data.nesting), data.name]);
      else if (outcome === 'failed') record('unloadable', file);
      // Node passes a file that exited before its tests could run.
      else if (/['"]node:test['"]/.test(readFileSync(/** @type {string} */ (file), 'utf8'))) record('skipped', file);
    }
    yield event;
  }
  say('end');
}

/** @param {AsyncIterable<TestEvent>} events */
module.exports = async function* (events) {
  const isSpec = parseInt(process.versions.node, 10) >= FIRST_VERSION_WITH_SPEC_BY_DEFAULT;
  yield* isSpec ? Readable.from(recorded(events)).pipe(new spec()) : tap(recorded(events));
};
