# The public names. `lazy_loader` reads this file too, and loads each on first use.
from .annotation.explanation.reasons import Explanation as Explanation
from .api.annotate import annotate as annotate
from .api.annotate import annotate_file as annotate_file
from .api.compare import Comparison as Comparison
from .api.compare import compare as compare
from .api.demo import demo as demo
from .api.explain import explain as explain
from .api.germlines import build_germlines as build_germlines
from .api.germlines import list_germlines as list_germlines
from .api.germlines import show_germlines as show_germlines
from .api.lineages import Grouped as Grouped
from .api.lineages import LineageSettings as LineageSettings
from .api.lineages import lineages as lineages
from .api.lineages import lineages_file as lineages_file
from .api.prepare import prepare as prepare
from .api.report import report as report
from .api.run import Library as Library
from .api.run import Run as Run
from .api.run import run as run
from .api.search import search as search
from .api.select import select as select
from .api.simulate import simulate as simulate
from .api.stats import stats as stats
from .api.trees import Trees as Trees
from .api.trees import trees as trees
from .clonality.relatives.method import Found as Found
from .errors import ClusterError as ClusterError
from .errors import InputError as InputError
from .errors import UsageError as UsageError
from .evaluation.simulation.results import Simulation as Simulation
from .germlines.reference import Reference as Reference
from .model.parameters import Model as Model
from .preparation.steps import Prepared as Prepared
from .repertoire.summary import Stats as Stats

__version__: str
