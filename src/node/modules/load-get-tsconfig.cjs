// Node's hooks cannot wait for an `import()`. Only CommonJS has a lazy and synchronous import that bundlers follow.
module.exports = () => require("get-tsconfig");
