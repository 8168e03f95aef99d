from itertools import product
from pathlib import Path

import pandas as pd
import papermill

from shmlib.book import chapters

folder = Path("_build/sweep")
folder.mkdir(parents=True, exist_ok=True)

rows = []
for model, scenario in product(["ACCESS-ESM1-5", "EC-Earth3"], ["ssp126", "ssp585"]):
    executed = folder / f"{model}_{scenario}.ipynb"
    parameters = {"model": model, "scenario": scenario, "compare_with": "", "seeds": 1}
    papermill.execute_notebook(chapters.find("z24_future"), executed, parameters)
    rows.append(chapters.results(executed))

table = pd.DataFrame(rows).set_index(["model", "scenario"])
table = table.filter(regex="^(adapted|monitor)_(false_alarms|slight_misses)")
table.to_csv(folder / "rates.csv")
print(table.to_string(float_format="{:.1%}".format))
