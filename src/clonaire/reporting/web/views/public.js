// Clusters of like junctions in different subjects.

import { link } from "../controls.js";
import { fixed, onlyPart } from "../format.js";
import { option } from "../route.js";
import { groupBy } from "../rows.js";
import { lineageLink } from "../study.js";
import { letters, number, table, text } from "../table.js";

export function publicView(study) {
  const clusters = groupBy(study.public, (row) => String(row.cluster_id));
  const members = clusters.get(option("cluster")) ?? clusters.get("1");
  return [clustersTable(study, clusters), clusterMembersTable(study, members)];
}

function clustersTable(study, clusters) {
  const rows = [...clusters.values()].map(([first]) => {
    const { cluster_id, v_gene, j_gene, centre_aa, subjects, members, pgen, surprise } = first;
    return { cluster_id, v_gene, j_gene, centre_aa, subjects, members, pgen, surprise };
  });
  return table({
    id: "clusters",
    title: "Public clonotypes",
    note: [
      "Each is a set of lineages from different subjects, with the same genes and nearly the same junction.",
      "At a surprise of 2, chance would give such a cluster to one cohort in a hundred. Below 0, chance explains it.",
      onlyPart(rows.length, study.public_total[0].clusters, "clusters", "the most surprising"),
    ],
    search: "Junction, gene or subject",
    related: (row) => clusters.get(String(row.cluster_id)),
    pageSize: 10,
    rows,
    columns: [
      number("cluster_id", "Cluster", (cluster) => link("public", { cluster }, String(cluster))),
      text("v_gene", "V"),
      text("j_gene", "J"),
      letters("centre_aa", "Central junction"),
      number("subjects", "Subjects"),
      number("members", "Lineages"),
      number("pgen", "Generation probability", (chance) => chance.toExponential(0)),
      number("surprise", "Surprise", fixed(1)),
    ],
  });
}

function clusterMembersTable(study, rows) {
  const { cluster_id, centre_aa, members } = rows[0];
  const changes = (junction) =>
    [...junction].map((residue, at) => (residue === centre_aa[at] ? "." : residue)).join("");
  return table({
    id: "cluster",
    title: `Cluster ${cluster_id}`,
    note: [
      "A dot is a residue of the central junction.",
      onlyPart(rows.length, members, "lineages", "the nearest"),
    ],
    rows: rows.map(({ subject_id, clone_id, junction_aa, copies }) => ({
      subject_id,
      clone_id,
      junction_aa,
      changes: changes(junction_aa),
      copies,
    })),
    columns: [
      text("subject_id", "Subject"),
      text("clone_id", "Lineage", (id, row) => memberLink(study, id, row.subject_id)),
      letters("junction_aa", "Junction"),
      letters("changes", "Differences"),
      number("copies", "Copies"),
    ],
  });
}

/** Where subjects reuse each other's ids, the report knows a lineage by its subject and its id. */
function memberLink(study, id, subject) {
  const known = [id, `${subject}_${id}`].find((one) => study.lineageById.get(one)?.subject_id === subject);
  return known ? lineageLink(study, known) : id;
}
