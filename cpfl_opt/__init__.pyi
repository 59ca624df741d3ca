# The public names. Type checkers read this file, and so does __init__.py, to import each on first use.

from .api.certificates import verify as verify
from .api.checking import check as check
from .api.comparing import compare as compare
from .api.pricing import price as price
from .api.running import run as run
from .api.sharing import shares as shares
from .api.solution import Solution as Solution
from .api.solving import solve as solve
from .errors import InputError as InputError
from .files.examples import examples as examples
from .files.export import export as export
from .files.instances import load as load
from .files.instances import save as save
from .files.learning import fit as fit
from .files.learning import train as train
from .files.partitions import read_partition as read_partition
from .files.partitions import write_partition as write_partition
from .games.density.game import Density as Density
from .games.game import Game as Game
from .games.hedonic.game import Hedonic as Hedonic
from .games.partition import Partition as Partition
from .games.silo.game import Silo as Silo
from .games.table import Table as Table
from .milp.models import to_pyomo as to_pyomo
from .plots.coalitions import plot_coalitions as plot_coalitions
from .plots.coalitions import plot_gains as plot_gains
from .plots.values import plot_comparison as plot_comparison
from .plots.values import plot_price as plot_price
from .report.writing import report_html as report_html
from .report.writing import write_report as write_report
from .schemas import schema as schema
from .stability.graph import deviation_graph as deviation_graph
from .studies.families import generate as generate
from .studies.hunt import hunt as hunt
from .studies.oracle import oracle as oracle
from .studies.sweep import sweep as sweep
from .studies.sweep.charts import plot_sweep as plot_sweep
from .studies.sweep.charts import write_sweep_plots as write_sweep_plots

__version__: str
