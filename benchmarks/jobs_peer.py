"""The pandas and scikit-learn script that a user would write for each job of `jobs.py`.

python jobs_peer.py JOB KNOWN NEW OUTPUT K
"""

import pickle
import sys
from pathlib import Path

import pandas as pd


def read(path):
    if path.endswith(".parquet"):
        return pd.read_parquet(path)
    if path.endswith(".xlsx"):
        return pd.read_excel(path)
    if path.endswith(".jsonl"):
        return pd.read_json(path, lines=True)
    return pd.read_csv(path, sep="\t" if path.endswith(".tsv") else ",")


def write(table, path):
    if path.endswith(".parquet"):
        table.to_parquet(path)
    elif path.endswith(".xlsx"):
        table.to_excel(path, index=False)
    elif path.endswith(".json"):
        table.to_json(path, orient="records")
    elif path.endswith(".html"):
        table.to_html(path)
    else:
        table.to_csv(path, index=False, sep="\t" if path.endswith(".tsv") else ",")


def pipeline(columns, k):
    from sklearn.compose import make_column_transformer
    from sklearn.neighbors import KNeighborsClassifier
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import MinMaxScaler, OneHotEncoder

    numbers = list(columns.select_dtypes("number"))
    encoder = make_column_transformer(
        (MinMaxScaler(), numbers),
        (OneHotEncoder(handle_unknown="ignore"), list(columns.columns.difference(numbers))),
        sparse_threshold=0,  # a dense matrix searches several times faster
    )
    return make_pipeline(encoder, KNeighborsClassifier(k, n_jobs=-1))


def textbook(path):
    table = read(path)
    columns, status = table.iloc[:, :-1], table.iloc[:, -1]
    model = pipeline(columns, 1).fit(columns[status != "?"], status[status != "?"])
    print(model.predict(columns[status == "?"]))


def main(job, known_path, new_path, output, k):
    saved = Path("peer.pickle")
    if job == "load":
        model = pickle.loads(saved.read_bytes())
        print(model.predict_proba(read("one.csv")))
        return
    known = read(known_path)
    if job == "inspect":
        print(known.describe(include="all"))
        return
    columns = known.drop(columns=["customer", "bought"])
    model = pipeline(columns, k)
    if job in ("evaluate", "report"):
        from sklearn.model_selection import cross_validate

        folds = 5 if len(known) > 20 else [(list(range(7)), [7, 8, 9])]
        print(cross_validate(model, columns, known["bought"], cv=folds))
        if job == "evaluate":
            return
    model.fit(columns, known["bought"])
    if job == "fit":
        saved.write_bytes(pickle.dumps(model))
    elif job == "explain":
        row = read("one.csv")
        distances, rows = model[-1].kneighbors(model[:-1].transform(row))
        print(model.predict(row), known.iloc[rows[0]].assign(distance=distances[0]))
    else:
        new = read(new_path)
        chances = model.predict_proba(new)
        new["prediction"], new["chance"] = model.classes_[chances.argmax(axis=1)], chances[:, -1]
        write(new if job == "predict" else new.nlargest(400, "chance"), output)


if __name__ == "__main__":
    if sys.argv[1] == "textbook":
        textbook(sys.argv[2])
    else:
        main(*sys.argv[1:5], int(sys.argv[5]))
