// Makes Node.js read a copy, without its tokens, of each settings file that the fence hides.
const fs = require("node:fs");

/** @type {Record<string, string>} */
const copies = JSON.parse(fs.readFileSync(`${__dirname}/settings-copies.json`, "utf8"));

/** @param {any} owner @param {string} name */
function redirect(owner, name) {
  const read = owner[name];
  /** @param {unknown} path @param {unknown[]} rest */
  owner[name] = (path, ...rest) => read.call(owner, (typeof path === "string" && Object.hasOwn(copies, path) && copies[path]) || path, ...rest);
}

redirect(fs, "readFile");
redirect(fs, "readFileSync");
redirect(fs.promises, "readFile");
