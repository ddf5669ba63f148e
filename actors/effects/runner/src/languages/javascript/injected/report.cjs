// Writes the report that `output/account.rs` reads, and knows which tests are wanted.
const { existsSync, openSync, readFileSync, writeSync } = require('fs');
const path = require('path');

const root = process.env.MARINA_ROOT || process.cwd();
/** @type {number | undefined} */
let file;

/** @param {string} word */
function say(word, test = '') {
  file = file || openSync(path.join(__dirname, 'node-report'), 'a');
  writeSync(file, `${word} ${test.replace(/\n/g, '\\n')}\n`);
}

exports.say = say;

/**
 * @param {string | undefined} source
 * @param {string[]} names
 */
const idOf = (source, names = []) => [path.relative(root, path.resolve(source || root)), ...names].join(' > ');

const list = path.join(__dirname, 'wanted');
/** Files and ids, each of which stands for the ids that continue it. It is undefined if every test is wanted. */
const wanted = existsSync(list) ? readFileSync(list, 'utf8').split('\n').filter(Boolean) : undefined;

/**
 * @param {string} id
 * @param {string} start
 */
const continues = (id, start) => id === start || id.startsWith(`${start} > `);

/**
 * @param {string | undefined} source
 * @param {string[]} names
 */
const isWanted = (source, names) => !wanted || wanted.some((start) => continues(idOf(source, names), start));

exports.isWanted = isWanted;

/** @param {string | undefined} source */
exports.holdsWanted = (source) => !wanted || wanted.some((id) => continues(id, idOf(source)));

exports.wantedFiles = wanted && [...new Set(wanted.map((id) => path.join(root, id.split(/ > |::/)[0])))];

/** For a runner that joins titles with spaces. It is undefined if some whole file of JavaScript is wanted. */
exports.wantedTitles = () => {
  const own = (wanted || []).filter((id) => /^[^>]*\.([cm]?[jt]sx?|vue|svelte)( > |$)/.test(id));
  const titles = own.map((id) => id.split(' > ').slice(1).map((title) => title.replace(/[\\^$.|?*+()[\]{}]/g, '\\$&')));
  if (!titles.length || titles.some((parts) => !parts.length)) return undefined;
  return `(^| )(${titles.map((parts) => parts.join(' (> )?')).join('|')})( |$)`;
};

/**
 * A runner calls a test that a filter left out skipped.
 * @param {'passed' | 'suite' | 'failed' | 'skipped' | 'unloadable'} outcome
 * @param {string | undefined} source
 * @param {string[]} names
 */
exports.record = (outcome, source, names = []) =>
  say(outcome === 'skipped' && !isWanted(source, names) ? 'excluded' : outcome, idOf(source, names));

/**
 * Called by a runner that reports, so that one which its tests start does not.
 * @param {string} start Only the options that start so are taken out.
 */
exports.withdraw = (start = '') => {
  for (const ours of (process.env.MARINA_NODE_OPTIONS || '').split('\n')) {
    if (ours.startsWith(start) && process.env.NODE_OPTIONS) {
      process.env.NODE_OPTIONS = process.env.NODE_OPTIONS.replace(ours, '').trim();
    }
  }
};
