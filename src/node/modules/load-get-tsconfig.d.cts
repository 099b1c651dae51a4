declare function loadGetTsconfig(): typeof import("get-tsconfig");
export = loadGetTsconfig;
