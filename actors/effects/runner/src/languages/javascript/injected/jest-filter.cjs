// Narrows the files that Jest has found by itself. Jest 30 wants paths, and earlier versions want objects.
const { holdsWanted } = require('./report.cjs');

/** @param {string[]} paths */
module.exports = (paths) => ({ filtered: paths.filter(holdsWanted).flatMap((test) => [test, { test }]) });
