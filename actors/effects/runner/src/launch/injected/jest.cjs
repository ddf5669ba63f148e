const { say, record } = require('./report.cjs');

module.exports = class {
  onRunStart() {
    say('begin');
  }

  onTestResult(_, { testFilePath, testExecError, testResults }) {
    if (testExecError) record('unloadable', testFilePath);
    for (const { status, ancestorTitles, title } of testResults) {
      const outcome = status === 'passed' || status === 'failed' ? status : 'skipped';
      record(outcome, testFilePath, [...ancestorTitles, title]);
    }
  }

  onRunComplete() {
    say('end');
  }
};
