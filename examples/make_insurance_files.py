"""Write an invented insurer's files into the current folder, as untidy as real ones.

customers.xlsx has past customers and whether each bought caravan cover. prospects.csv and
prospects_next_month.csv have people to rank. The telephone numbers are from the ranges that the
UK keeps for fiction.
"""

import csv
from datetime import date, timedelta

import numpy as np
import xlsxwriter

REGIONS = ["Coast", "Countryside", "Suburbs", "City"]
REMARKS = ["", "", "", "", "asked for a call back", "complained in spring", "prefers email"]
random = np.random.default_rng(2026)


def invent_person(mean_age):
    age = int(np.clip(random.normal(mean_age, 13), 19, 85))
    income = round(random.lognormal(10.5 + 0.008 * min(age - 45, 10), 0.42), -2)
    region = str(random.choice(REGIONS, p=[0.16, 0.22, 0.34, 0.28]))
    return {
        "Age": age,
        "Annual income": income,
        "Region": region,
        "Home": "Owner" if random.random() < age / 110 + income / 250_000 else "Renter",
        "Cars": int(random.binomial(3, 0.22 if region == "City" else 0.45)),
        "Children": int(random.poisson(1.3 if 30 < age < 55 else 0.3)),
        "Policies held": 1 + int(random.poisson(0.9)),
        "Last contact": date(2026, 9, 1) - timedelta(int(random.integers(700))),
        "Branch": f"{random.integers(1, 9):03}",
    }


def buys(person):
    """Caravans need a car, and appeal to settled people in late middle age."""
    odds = -4.3 + (-1.8 if person["Cars"] == 0 else 0.4 * person["Cars"])
    odds += 1.5 * np.exp(-(((person["Age"] - 57) / 11) ** 2))
    odds += 1.1 * np.log(person["Annual income"] / 36_000) + 0.4 * person["Policies held"]
    odds += {"Coast": 0.9, "Countryside": 0.4, "Suburbs": 0.0, "City": -0.7}[person["Region"]]
    return random.logistic() < odds + 0.5 * (person["Home"] == "Owner")


def as_typed(person):
    """The slips of people who type into a sheet."""
    slip = random.random()
    if slip < 0.04:
        return person | {"Region": person["Region"].lower()}
    if slip < 0.07:
        return person | {"Region": person["Region"] + " "}
    if slip < 0.11:
        return person | {"Annual income": "n/a" if slip < 0.09 else ""}
    return person


def write_customers(path, count):
    people = [invent_person(mean_age=47) for _ in range(count)]
    rows = [
        {"Customer ID": f"C-{10_001 + number}"}
        | as_typed(person)
        | {"Remarks": str(random.choice(REMARKS)), "Purchase": "Yes" if buys(person) else "No"}
        for number, person in enumerate(people)
    ]
    with xlsxwriter.Workbook(path, {"default_date_format": "dd/mm/yyyy"}) as book:
        sheet, bold = book.add_worksheet("Customers"), book.add_format({"bold": True})
        sheet.set_column(0, len(rows[0]), 15)
        sheet.write(0, 0, "Caravan cover campaign, results to September 2026", bold)
        sheet.write_row(2, 0, list(rows[0]), bold)
        for number, row in enumerate(rows):
            sheet.write_row(3 + number, 0, list(row.values()))


def write_prospects(path, count, first_id, mean_age):
    rows = []
    for number in range(count):
        person = invent_person(mean_age)
        if number % 400 == 7:  # far richer than any customer
            person["Annual income"] *= 15
        row = as_typed(person) | {"Remarks": REMARKS[number % len(REMARKS)]}
        if isinstance(row["Annual income"], float):
            row["Annual income"] = f"£{row['Annual income']:,.0f}"
        row["Last contact"] = f"{row['Last contact']:%d/%m/%Y}"
        phone = ("+44 20 7946 0", "07700 900")[number % 2] + f"{number // 2:03}"
        names = {"Customer ID": f"P-{first_id + number}", "Phone": phone}
        rows.append(names | dict(sorted(row.items())))
    with open(path, "w", encoding="utf-8-sig", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)


if __name__ == "__main__":
    write_customers("customers.xlsx", 4000)
    write_prospects("prospects.csv", 2000, first_id=50_001, mean_age=47)
    write_prospects("prospects_next_month.csv", 1500, first_id=60_001, mean_age=33)
    print("Wrote customers.xlsx, prospects.csv and prospects_next_month.csv.")
