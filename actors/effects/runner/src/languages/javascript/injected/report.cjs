// Writes the report that `output/account.rs` reads.
const { openSync, writeSync } = require('fs');
const path = require('path');

const root = process.env.MARINA_ROOT || process.cwd();
/** @type {number | undefined} */
let file;

/** @param {string} word */
function say(word, test = '') {
  file = file || openSync(path.join(__dirname, 'report'), 'a');
  writeSync(file, `${word} ${test.replace(/\n/g, '\\n')}\n`);
}

exports.say = say;

/**
 * @param {'passed' | 'failed' | 'skipped' | 'unloadable'} outcome
 * @param {string | undefined} source
 * @param {string[]} names
 */
exports.record = (outcome, source, names = []) =>
  say(outcome, [path.relative(root, path.resolve(source || root)), ...names].join(' > '));

// Called by a runner that reports, so that one which its tests start does not.
exports.withdraw = () => {
  const ours = process.env.MARINA_NODE_OPTIONS;
  if (ours && process.env.NODE_OPTIONS) process.env.NODE_OPTIONS = process.env.NODE_OPTIONS.replace(ours, '');
};
