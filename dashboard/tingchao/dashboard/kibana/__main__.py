"""`python -m tingchao.dashboard.kibana [PREFIX]` prints the saved objects, to be imported by hand."""

import argparse

from tingchao.core.tasks import BUILT_IN
from tingchao.dashboard.kibana.objects import ndjson

parser = argparse.ArgumentParser(description="Print the Kibana dashboard as a file to import.")
parser.add_argument("prefix", nargs="?", default="tingchao", help="of the indices' names")
print(ndjson(parser.parse_args().prefix, BUILT_IN.values()), end="")
