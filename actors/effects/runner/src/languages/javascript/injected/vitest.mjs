import { createRequire } from 'node:module';

/** @type {typeof import('./report.cjs')} */
const { say, record } = createRequire(import.meta.url)('./report.cjs');

/**
 * @typedef {object} Task
 * @property {string} name
 * @property {boolean} [fails]
 * @property {Task[]} [tasks]
 * @property {{ state: string, errors?: unknown[] }} [result]
 */

/** @typedef {Task & { filepath: string }} FileTask */

/**
 * @param {Task} task
 * @param {string} file
 * @param {string[]} names
 */
function visit(task, file, names) {
  const state = task.result?.state;
  if (task.tasks) {
    if (state === 'fail' && task.result?.errors?.length) record('unloadable', file, names);
    for (const child of task.tasks) visit(child, file, [...names, child.name]);
  } else {
    record(state === 'fail' ? 'failed' : state === 'pass' && !task.fails ? 'passed' : 'skipped', file, names);
  }
}

export default class {
  onInit() {
    say('begin');
  }

  // Vitest 3 calls both this and the next; the versions before and after it call one each.
  /** @param {FileTask[]} files */
  onFinished(files = []) {
    if (this.isDone) return;
    this.isDone = true;
    for (const file of files) visit(file, file.filepath, []);
    say('end');
  }

  /** @param {{ task: FileTask }[]} modules */
  onTestRunEnd(modules) {
    this.onFinished(modules.map((module) => module.task));
  }
}
