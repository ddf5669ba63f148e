// Runs first in each Node process of a test command. It makes a runner report, end by itself, and run what is wanted.
const childProcess = require('child_process');
const { realpathSync } = require('fs');
const { syncBuiltinESMExports } = require('module');
const path = require('path');
const { pathToFileURL } = require('url');
const { holdsWanted, isWanted, say, record, wantedFiles, wantedTitles, withdraw } = require('./report.cjs');

/** @typedef {{ type?: string, file?: string, title: string, titlePath?: () => string[] }} MochaTest */
/** @typedef {{ tests: MochaTest[], suites: MochaSuite[], bail: (stops: boolean) => void }} MochaSuite */
/** @typedef {{ type: string, testFile?: string, title?: string, skip?: boolean, todo?: boolean, knownFailing?: boolean }} AvaEvent */

const WATCH = /^(--watch(All)?(=true)?|--watch-path=.*)$/;
const VITEST_VALUED = /^(-c|--config|--project|--reporter|--environment|--pool|--dir|--root|--mode)$/;
const AVA_CRASHES = ['hook-failed', 'uncaught-exception', 'unhandled-rejection', 'worker-failed', 'process-exit'];
const keepGoing = Boolean(process.env.MARINA_KEEP_GOING);
const isPartial = Boolean(process.env.MARINA_PARTIAL);

/** @param {string[]} flags */
const has = (...flags) => process.argv.some((word) => flags.includes(word.split('=')[0]));
/** @param {string[]} words */
const add = (...words) => process.argv.push(...words);
/** @param {RegExp} pattern */
const remove = (pattern) => process.argv.push(...process.argv.splice(2).filter((word) => !pattern.test(word)));

/** A verdict needs the outcome of every test, also after a failure. */
function dropBail() {
  const at = process.argv.findIndex((word) => /^(-b|--bail(=.*)?)$/.test(word));
  if (at > 0) process.argv.splice(at, /^\d+$/.test(process.argv[at + 1] || '') ? 2 : 1);
  add('--bail=0');
}

/**
 * What Jest and Vitest have in common.
 * @param {string} flag
 * @param {string} name
 */
function addReporter(flag, name) {
  if (!has(flag)) add(`${flag}=default`);
  add(`${flag}=${path.join(__dirname, name)}`);
  if (keepGoing) dropBail();
  if (wantedFiles && !has('--passWithNoTests')) add('--passWithNoTests');
  const titles = wantedTitles();
  if (titles && !has('-t', '--testNamePattern')) add(`--testNamePattern=${titles}`);
  withdraw();
}

function steerJest() {
  remove(WATCH);
  if (isPartial) remove(/^--(coverage|collectCoverage)(=.*)?$/);
  if (isPartial) add('--coverage=false');
  if (wantedFiles && !has('--filter')) add(`--filter=${path.join(__dirname, 'jest-filter.cjs')}`);
  addReporter('--reporters', 'jest.cjs');
}

/** Vitest has its type checker write into Vitest's own package, which a copy only borrows. */
function moveBuildInfo() {
  /** @type {(program: string, words?: unknown, ...rest: unknown[]) => unknown} */
  const spawn = /** @type {never} */ (childProcess.spawn);
  /** @param {string} word */
  const moved = (word) => (/\/vitest\/.*\.tsbuildinfo$/.test(word) ? path.join(__dirname, path.basename(word)) : word);
  /**
   * Older versions name the file in settings of their own, over which an argument wins.
   * @param {string[]} words
   */
  const steered = (words) =>
    words.some((word) => /tsconfig\.(vitest-)?temp\.json$/.test(word))
      ? [...words, '--tsBuildInfoFile', path.join(__dirname, 'vitest.tsbuildinfo')]
      : words.map(moved);
  /** @type {typeof spawn} */
  const moving = (program, words, ...rest) => spawn(program, Array.isArray(words) ? steered(words) : words, ...rest);
  Object.assign(childProcess, { spawn: moving });
  syncBuiltinESMExports();
}

function steerVitest() {
  moveBuildInfo();
  remove(WATCH);
  remove(/^-w$/);
  if (['watch', 'dev'].includes(process.argv[2])) process.argv[2] = 'run';
  if (process.argv[2] !== 'run' && !has('--run')) add('--run');
  if (isPartial) remove(/^--coverage(\.enabled)?(=.*)?$/);
  if (isPartial) add('--coverage.enabled=false');
  // More filters would add to what the command's own select.
  const words = process.argv.slice(process.argv[2] === 'run' ? 3 : 2);
  const hasFilter = words.some((word, at) => !word.startsWith('-') && !VITEST_VALUED.test(words[at - 1] || ''));
  if (wantedFiles && !hasFilter) process.argv.splice(process.argv[2] === 'run' ? 3 : 2, 0, __filename, ...wantedFiles);
  addReporter('--reporter', 'vitest.mjs');
}

/**
 * What AVA prints names a test's file only in part, and that part changes as files come and go.
 * @param {string} folder
 */
function listenToAva(folder) {
  remove(WATCH);
  remove(/^-w$/);
  // AVA takes these as globs, among the files that it would run anyway.
  const mayFilter = process.argv.slice(2).every((word) => word.startsWith('-'));
  if (mayFilter && wantedFiles?.every((file) => !/[*?!()[\]{}]/.test(file))) process.argv.splice(2, 0, ...wantedFiles);
  if (keepGoing && !has('--')) add('--no-fail-fast');
  withdraw();
  /** @param {{ default: { prototype: { emitStateChange: (event: AvaEvent) => void } } }} module */
  const listen = ({ default: { prototype } }) => {
    const { emitStateChange } = prototype;
    prototype.emitStateChange = function (event) {
      recordAva(event);
      emitStateChange.call(this, event);
    };
    say('begin');
    process.on('exit', () => say('end'));
  };
  import(pathToFileURL(path.join(folder, 'lib/run-status.js')).href).then(listen).catch(() => {});
}

/** @param {AvaEvent} event */
function recordAva({ type, testFile, title = '', skip, todo, knownFailing }) {
  if (type === 'test-passed') record(knownFailing ? 'skipped' : 'passed', testFile, [title]);
  else if (type === 'test-failed') record('failed', testFile, [title]);
  else if (type === 'selected-test' && (skip || todo)) record('skipped', testFile, [title]);
  else if (AVA_CRASHES.includes(type)) record('unloadable', testFile);
}

/** @param {MochaSuite} suite */
function prune(suite) {
  suite.tests = suite.tests.filter((test) => !test.titlePath || isWanted(test.file, test.titlePath()));
  if (keepGoing) suite.bail(false);
  suite.suites.forEach(prune);
}

/** @param {string} folder */
function listenToMocha(folder) {
  remove(WATCH);
  remove(/^-w$/);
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
      prune(this.suite);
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

/** Node has read its own flags by now, so only another process can do without one. */
function runWithoutWatching() {
  const flags = process.execArgv.filter((flag) => !WATCH.test(flag));
  process.exit(childProcess.spawnSync(process.execPath, [...flags, ...process.argv.slice(1)], { stdio: 'inherit' }).status ?? 1);
}

/** @param {string} program */
function steer(program) {
  const mocha = /^(.*\/node_modules\/mocha)\/(bin\/_?mocha|lib\/cli\/cli)(\.c?js)?$/.exec(program);
  const ava = /^(.*\/node_modules\/ava)\/(entrypoints\/)?cli\.m?js$/.exec(program);
  if (mocha) listenToMocha(mocha[1]);
  else if (ava) listenToAva(ava[1]);
  else if (has('--')) return;
  else if (/\/node_modules\/jest(-cli)?\/bin\/jest\.js$/.test(program)) steerJest();
  else if (/\/node_modules\/vitest\/vitest\.mjs$/.test(program)) steerVitest();
  // A run for some tests is not asked about style.
  else if (wantedFiles && /\/node_modules\/(eslint|xo|standard|prettier|tsd|oxlint|@biomejs\/biome)\//.test(program)) process.exit(0);
}

if (process.env.NODE_TEST_CONTEXT) {
  if (process.env.MARINA_NODE_FILES && !holdsWanted(process.argv[1])) process.exit(0);
  delete process.env.MARINA_NODE_FILES;
  withdraw();
} else if (process.execArgv.includes('--test')) {
  if (process.execArgv.some((flag) => WATCH.test(flag))) runWithoutWatching();
} else {
  try {
    // Under Yarn's Plug'n'Play the program lies in an archive, where only Yarn's own `fs` finds it.
    steer(process.argv[1].includes('.zip/') ? process.argv[1] : realpathSync(process.argv[1]));
  } catch {
    // No program, or a runner of another shape: its tests still run, unnamed.
  }
}
