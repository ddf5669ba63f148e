// Notes which watched places a Node process or thread runs, from V8's own counts, for `coverage/probes.rs`.
const { openSync, readdirSync, readFileSync, writeSync } = require('fs');
const { Session } = require('inspector');
const { SourceMap } = require('module');
const path = require('path');
const { fileURLToPath } = require('url');
const { MessagePort, threadId } = require('worker_threads');

/** @typedef {import('inspector').Profiler.ScriptCoverage} Script */
/** @typedef {{ place: string, line: number, column: number }} Point */
/** @typedef {(text: string, points: Point[]) => (number[] | undefined)[]} Locate For each point, its offsets in a script. */

/** These run no test, and counting would only slow them. */
const TOOLS = /\/(npm|npx|pnpm|yarn|corepack|eslint|xo|standard|prettier|tsd|typescript|oxlint|biome)([/@-]|(\.[cm]?js)?$)/;
/** Node's own runner, and the watchdog that c8, nyc and tap start and then kill, run no test either. */
const BYSTANDERS = /^--test$|foreground-child watchdog/;
/** A worker of these is killed once it has sent its result. */
const POOLS = /\/node_modules\/(vitest\/dist|tinypool|jest-worker)\//;
const TEST_FILE = /[._-](test|spec)\.\w+$|(^|\/)(tests?|__tests__|spec)([/.]|$)/;

const [root, , ...rows] = readFileSync(path.join(__dirname, 'watched'), 'utf8').split('\n').filter(Boolean);
const watched = new Map(rows.map((row) => /** @type {[string, string]} */ (row.split('\t'))));
const { post } = Session.prototype;
const session = new Session();
const self = `${process.pid}-${threadId}-${Date.now()}`;
/** @type {Map<string, { points: Point[], offsets: (number[] | undefined)[] } | undefined>} By the script's id. */
const located = new Map();
let file = -1;
/** The project's own coverage tool has taken the counts, and would lose any that were taken from it. */
let isShared = false;

/** @param {string[]} words */
const say = (...words) => writeSync(file, `${words.join('\t')}\n`);

/** The inspector of one's own thread answers at once. @param {string} method @param {object} [params] @returns {any} */
function ask(method, params) {
  let answer;
  /** @type {Function} */ (post).call(session, method, params, (/** @type {unknown} */ _, /** @type {unknown} */ result) => {
    answer = result;
  });
  return answer;
}

/** @param {string} url @returns {string | undefined} The path from the root, if it is the project's own file. */
function own(url) {
  const absolute = (url.startsWith('file:') ? fileURLToPath(url) : url).replace(/\?.*/, '');
  return absolute.startsWith(`${root}/`) && !absolute.includes('/node_modules/') ? absolute.slice(root.length + 1) : undefined;
}

/** @param {string} text @returns {number[]} */
const lineStarts = (text) => [0, ...[...text.matchAll(/\n/g)].map((found) => (found.index ?? 0) + 1)];

/** For a script that was made from the file, with a map back to it. @param {string} script @param {any} payload @returns {Locate} */
function byMap(script, payload) {
  const [map, starts] = [new SourceMap(payload), lineStarts(script)];
  /** @type {Map<number, { column: number, offset: number }[]>} By the line of the file. */
  const made = new Map();
  // A runner wraps the script in a function, on its first line and unknown to the map.
  const wrapper = /^.*?(\)=>\{\{|\.<anonymous>":function\([\w,$]*\)\{)/.exec(script.slice(0, starts[1]))?.[0].length ?? 0;
  script.split('\n').forEach((text, line) => {
    const skipped = line === 0 ? wrapper : 0;
    for (const { index = 0 } of text.slice(skipped).matchAll(/[\w$]+|\S/g)) {
      const entry = /** @type {import('module').SourceMapping} */ (map.findEntry(line, index));
      if (entry.generatedLine === line && entry.generatedColumn === index && entry.originalLine !== undefined) {
        const found = { column: entry.originalColumn, offset: starts[line] + skipped + index };
        made.set(entry.originalLine, [...(made.get(entry.originalLine) ?? []), found]);
      }
    }
  });
  return (_, points) =>
    points.map(({ line, column }) => {
      const all = made.get(line) ?? [];
      const columns = all.map((found) => found.column);
      const before = columns.filter((other) => other <= column);
      const nearest = before.length ? Math.max(...before) : Math.min(...columns);
      return all.filter((found) => found.column === nearest).map((found) => found.offset);
    });
}

/** For a script that holds the file as it is, or with its types blanked. @param {string} script @returns {Locate} */
const byPosition = (script) => (text, points) => {
  const [starts, start] = [lineStarts(text), script.indexOf(text)];
  const isBlanked = starts.every((offset) => offset === 0 || script[offset - 1] === '\n');
  return points.map(({ line, column }) => (start >= 0 || isBlanked ? [Math.max(start, 0) + starts[line] + column] : undefined));
};

/** @param {string} name @param {string} scriptId */
function locate(name, scriptId) {
  ask('Debugger.enable');
  /** @type {string} */
  const script = ask('Debugger.getScriptSource', { scriptId })?.scriptSource ?? '';
  const text = readFileSync(path.join(root, name), 'utf8').replace(/^\uFEFF/, '');
  const lines = text.split('\n');
  const points = (watched.get(name) ?? '').split(' ').map((place) => {
    const [line, bytes] = place.split(':').map(Number);
    return { place, line: line - 1, column: Buffer.from(lines[line - 1] ?? '').toString('utf8', 0, bytes).length };
  });
  const inline = [...script.matchAll(/[#@] sourceMappingURL=data:[^,\n]*base64,([\w+/=]+)/g)].pop()?.[1];
  const isMapped = inline && !script.includes(text);
  const offsets = (isMapped ? byMap(script, JSON.parse(Buffer.from(inline, 'base64').toString())) : byPosition(script))(text, points);
  return offsets.includes(undefined) ? undefined : { points, offsets };
}

/** Each take has only what ran since the last. @param {Script[]} scripts */
function report(scripts) {
  const named = scripts.map((script) => ({ ...script, name: own(script.url) ?? '' })).filter(({ name }) => name);
  const tests = named.map(({ name }) => name).filter((name) => TEST_FILE.test(name));
  for (const { name, scriptId, functions } of named) {
    say('loaded', name);
    if (!watched.has(name)) continue;
    if (!located.has(scriptId)) located.set(scriptId, locate(name, scriptId));
    const found = located.get(scriptId);
    if (!found) say('partial', name);
    const ranges = functions.flatMap((own) => own.ranges).reverse();
    ranges.sort((a, b) => a.endOffset - a.startOffset - (b.endOffset - b.startOffset));
    /** @param {number} offset */
    const hasRun = (offset) => ranges.find((range) => range.startOffset <= offset && offset < range.endOffset)?.count;
    found?.points.forEach(({ place }, at) => {
      const offsets = found.offsets[at] ?? [];
      if (offsets.some(hasRun)) for (const test of tests.length ? tests : ['']) say('ran', name, place, test);
      else if (offsets.length) say('missed', name, place);
    });
  }
  ask('Debugger.disable');
}

/** @param {() => Script[]} take */
function record(take) {
  try {
    report(take());
    say('end', self);
  } catch {
    say('partial', '.js');
  }
}

/** Node's own coverage is shared through its files, which its readers add up. @param {string} folder @returns {Script[]} */
function takeFromFiles(folder) {
  require('v8').takeCoverage();
  const ours = readdirSync(folder).filter((name) => name.startsWith(`coverage-${process.pid}-`) && name.endsWith(`-${threadId}.json`));
  return ours.flatMap((name) => JSON.parse(readFileSync(path.join(folder, name), 'utf8')).result);
}

/** @param {any} owner @param {string} method @param {() => void} take */
function takeBeforeResults(owner, method, take) {
  const send = owner[method];
  if (!send) return;
  owner[method] = function (/** @type {any} */ message, /** @type {unknown[]} */ ...rest) {
    if (message?.type === 'testfileFinished' || message?.taskId !== undefined || message?.[1]?.testFilePath) take();
    return send.call(this, message, ...rest);
  };
}

function start() {
  const folder = process.env.NODE_V8_COVERAGE && path.resolve(process.env.NODE_V8_COVERAGE);
  file = openSync(path.join(__dirname, 'reached'), 'a');
  session.connect();
  if (!folder) {
    ask('Profiler.enable');
    ask('Profiler.startPreciseCoverage', { callCount: true, detailed: true });
  }
  /** @this {unknown} @param {string} method @param {any[]} rest */
  function overhear(method, ...rest) {
    const answer = method === 'Profiler.takePreciseCoverage' && typeof rest.at(-1) === 'function' && rest.pop();
    if (method === 'Profiler.startPreciseCoverage') isShared = true;
    if (answer) {
      rest.push((/** @type {unknown} */ error, /** @type {{ result: Script[] }} */ taken) => {
        if (!error) record(() => taken.result);
        answer(error, taken);
      });
    }
    return /** @type {Function} */ (post).call(this, method, ...rest);
  }
  Object.assign(Session.prototype, { post: overhear });
  const take = () => {
    if (isShared) say('end', self);
    else record(() => (folder ? takeFromFiles(folder) : ask('Profiler.takePreciseCoverage').result));
  };
  process.on('exit', take);
  if (threadId !== 0) {
    takeBeforeResults(MessagePort.prototype, 'postMessage', take);
  } else if (POOLS.test(process.argv[1] ?? '')) {
    takeBeforeResults(process, 'send', take);
  } else {
    // One that is killed leaves no counts, and then a place that seems missed may have run.
    say('begin', self);
  }
}

try {
  const isBystander = process.execArgv.some((word) => BYSTANDERS.test(word));
  if (!isBystander && !TOOLS.test((process.argv[1] ?? '').replace(root, ''))) start();
} catch {
  // This Node has no inspector, or may not write. Nothing is measured, and the tests still run.
}
