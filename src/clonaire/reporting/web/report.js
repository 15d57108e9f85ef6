// The report of a study.

import { groupBy, indexBy } from "./rows.js";
import { callCopies } from "./save.js";
import { loadData, showViews } from "./shell.js";
import { copyName } from "./study.js";
import { cllView } from "./views/cll.js";
import { clonalityView } from "./views/clonality.js";
import { genesView } from "./views/genes.js";
import { groupsView } from "./views/groups.js";
import { haplotypesView } from "./views/haplotypes.js";
import { lineagesView } from "./views/lineages.js";
import { overviewView } from "./views/overview.js";
import { picksView } from "./views/picks.js";
import { publicView } from "./views/public.js";
import { readsView } from "./views/reads.js";
import { repertoireView } from "./views/repertoire.js";
import { selectionView } from "./views/selection.js";
import { switchingView } from "./views/switching.js";
import { timeView } from "./views/time.js";

function openReport(data) {
  const byLineage = (rows) => groupBy(rows, (row) => row.clone_id);
  const study = {
    ...data,
    lineageById: indexBy(data.lineages, (row) => row.clone_id),
    treeById: indexBy(data.trees, (row) => row.clone_id),
    sizesOf: byLineage(data.sizes),
    readsOf: byLineage(data.reads),
    nodesOf: byLineage(data.nodes),
    alignedByRow: indexBy(data.aligned, (one) => one.row),
    clonotypesOf: byLineage(data.clonotypes),
    membersOf: byLineage(data.members),
  };
  callCopies(copyName(study));
  const views = [
    ["cll", "CLL", cllView, data.cll.length],
    ["overview", "Overview", overviewView, true],
    ["groups", "Groups", groupsView, data.group_values.length],
    ["genes", "Genes", genesView, data.usage.length],
    ["repertoire", "Repertoire", repertoireView, data.cdr3.length + data.mutation.length],
    ["clonality", "Clonality", clonalityView, data.abundance.length],
    ["time", "Over time", timeView, data.comparisons.length],
    ["selection", "Selection", selectionView, data.selection.length],
    ["switching", "Switching", switchingView, data.switching.length],
    ["public", "Public", publicView, data.public.length],
    ["haplotypes", "Haplotypes", haplotypesView, data.haplotype.length],
    ["lineages", "Lineages", lineagesView, data.lineages.length],
    ["picks", "Short list", picksView, data.picks?.length],
    ["reads", "Reads", readsView, data.reads.length],
  ];
  const filled = views.filter(([, , , hasData]) => hasData);
  showViews(filled.map(([name, title, view]) => ({ name, title, content: () => view(study) })));
}

loadData().then(openReport);
