const { say, record } = require('./report.cjs');

/**
 * @typedef {object} FileResult
 * @property {string} testFilePath
 * @property {unknown} [testExecError]
 * @property {{ status: string, ancestorTitles: string[], title: string }[]} testResults
 */

module.exports = class {
  onRunStart() {
    say('begin');
  }

  /**
   * @param {unknown} _
   * @param {FileResult} result
   */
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
