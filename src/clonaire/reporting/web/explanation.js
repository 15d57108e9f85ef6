// The page of `explain`.

import { loadData, showViews } from "./shell.js";
import { readView } from "./views/read.js";

loadData().then(({ reads, ...evidence }) =>
  showViews([{ name: "read", content: () => readView(reads[0], evidence) }]),
);
