import { createRequire } from 'node:module';

const { say, record } = createRequire(import.meta.url)('./report.cjs');

function visit(task, file, names) {
  const state = task.result?.state;
  if (task.tasks) {
    if (state === 'fail' && task.result.errors?.length) record('unloadable', file, names);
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
  onFinished(files = []) {
    if (this.isDone) return;
    this.isDone = true;
    for (const file of files) visit(file, file.filepath, []);
    say('end');
  }

  onTestRunEnd(modules) {
    this.onFinished(modules.map((module) => module.task));
  }
}
