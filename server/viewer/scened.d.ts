// The types of the generated bundle, scened.js.

export * from "../../client/typescript/src/browser.js";
