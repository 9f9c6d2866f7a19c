"""A scorecard in plain words."""

from functools import partial

from nearkin.core.advice import Option, spelt
from nearkin.core.phrases import percent
from nearkin.core.text import count_of, figure
from nearkin.report import score_tables
from nearkin.report.layout import aligned, wrapped
from nearkin.report.score_tables import MOST_VALUES, amount
from nearkin.tasks.earnings import assumed_rate
from nearkin.tasks.evaluation.outcomes import BASELINE_SCALES, SMALL_TABLE, TEXTBOOK_KS
from nearkin.tasks.evaluation.scorecard import Scorecard
from nearkin.tasks.leaks import leak_sentence

SMALLEST_LEAD = 0.005  # in skill; a smaller one would change nobody's choice
PROMISING = 0.05  # a skill that would be of use, if more rows bore it out
MANY_COPIES = 0.25  # of the tested rows; fewer may match by chance
CONFUSION = "How many of the tested rows were predicted rightly and wrongly."
KEY = (
    "Skill is 1 for perfect predictions, and 0 for always predicting the average. "
    "Each +/- is a 95% margin."
)


def evaluation_text(card: Scorecard, width: int) -> str:
    lines_of = partial(wrapped, width=width)

    def table(rows: list[list[str]]) -> list[str]:
        return ["  " + line for line in aligned(rows, [False, *[True] * len(rows[0])])]

    sections = [lines_of(sentence) for sentence in verdicts(card)]
    sections += [
        lines_of(tested_sentence(card)),
        table(score_tables.score_rows(card)),
        lines_of(KEY),
    ]
    if coverage := card.scores.get("coverage"):
        sections.append(
            lines_of(f"The 90% intervals held {percent(coverage.value)} of the truths.")
        )
    if card.gains:
        sections += [lines_of(gains_sentence(card)), table(score_tables.gain_rows(card))]
    if card.best_list:
        sections.append(lines_of(best_list_sentence(card)))
    if card.by_value:
        sections += [lines_of(by_sentence(card)), table(score_tables.by_rows(card))]
    if card.confusion:
        sections += [lines_of(CONFUSION), table(score_tables.confusion_rows(card))]
    if card.known_rows <= SMALL_TABLE and len(card.error_by_k) > 1:
        by_k = f"The error on the same rows for each number of voters, k. {k_sentence(card)}"
        # A student wants each small k. Where many rows vote, the wider view says more.
        ks = [k for k in card.error_by_k if card.k in TEXTBOOK_KS and k in TEXTBOOK_KS]
        ks = ks or [k for k in card.error_by_k if k.bit_count() == 1]
        sections += [lines_of(by_k), table(score_tables.k_rows(card, ks))]
    return "\n\n".join("\n".join(section) for section in sections)


def verdicts(card: Scorecard) -> list[str]:
    """Whether to trust the model, and any reason not to trust the scores."""
    skill = card.scores["skill"]
    if card.one_valued:
        said = [f"Every tested row has the same {card.target}, so skill cannot be measured."]
    elif has_skill(card):
        said = [
            f"{card.target} can be predicted: the model removes {percent(skill.value)} "
            "of the squared error of guessing the average."
        ]
    elif ranks_well(card):
        said = [
            f"The model ranks rows by their chance of {card.target} better than luck would, "
            "but single predictions are still close to the average. Use it for a ranked list."
        ]
    else:
        said = [f"No skill: the model predicts {card.target} no better than guessing the average."]
        if skill.value > PROMISING:
            said[0] += " Its score is within the margin of luck; more rows may tell."
    said += [spelt(one) for one in (_baseline_sentence(card), _bias_sentence(card)) if one]
    said += [spelt(leak_sentence(column, own)) for column, own in card.leaks.items()]
    if card.known_share > MANY_COPIES:
        said.append(
            f"{percent(card.known_share)} of the tested rows are copies of known rows. Each was "
            "predicted without its own vote, but only new rows show how the model does on new data."
        )
    if card.copied_share > MANY_COPIES:
        said.append(
            f"{percent(card.copied_share)} of the tested rows are copies of known rows, "
            "which flatters these scores."
        )
    return said


def _baseline_sentence(card: Scorecard) -> str:
    """Of the baselines that score higher, a clear winner comes before a lucky one."""
    ahead = {name: lead for name, lead in card.leads.items() if lead.value >= SMALLEST_LEAD}
    clear = {name: lead for name, lead in ahead.items() if lead.value > lead.margin}
    if not ahead:
        return ""
    name = max(clear or ahead, key=lambda name: ahead[name].value)
    theirs, own = (scores["skill"].value for scores in (card.baselines[name], card.scores))
    said = f"A baseline wins: {name}, with a skill of {theirs:.3f} against this model's {own:.3f}."
    if not clear:
        return f"{said} The difference is within the margin of luck."
    if name in BASELINE_SCALES:
        option = Option("scale", BASELINE_SCALES[name])
        return f"{said} To use it, pass {option} and no other option of the model."
    return said


def _bias_sentence(card: Scorecard) -> str:
    if (bias := card.bias) is None:
        return ""
    if bias.of is None:
        predicted, observed = (amount(card, mean, 4) for mean in (bias.predicted, bias.observed))
        return (
            f"The predictions are off: they average {predicted}, but the tested rows' "
            f"{card.target} averages {observed}."
        )
    option = Option("base_rate", {bias.of: "SHARE"})
    return (
        f"The chances are off: the mean chance of {card.target} = {bias.of} is "
        f"{percent(bias.predicted)}, but its actual rate is {percent(bias.observed)}. If the known "
        f"rows were sampled by class, pass its real share with {option}."
    )


def has_skill(card: Scorecard) -> bool:
    skill = card.scores["skill"]
    return skill.value > skill.margin


def ranks_well(card: Scorecard) -> bool:
    """A rare class can be ranked usefully with almost no skill. As a second test, it needs twice
    the margin.
    """
    auc = card.scores.get("auc")
    return auc is not None and auc.value - 2 * auc.margin > 0.5


def tested_sentence(card: Scorecard) -> str:
    said = f"Tested on {count_of(card.rows, 'row')}: {card.testing}."
    if card.unscored:
        said += f" Not scored, for want of an eligible neighbour: {card.unscored:,}."
    return said + " Each counts for as many rows as it stands for." * card.is_weighted


def by_sentence(card: Scorecard) -> str:
    what = f"the mean {card.target}"
    if card.classes:
        what = (
            f"the rate of {card.target} = {card.positive}" if card.positive else "the share right"
        )
    said = f"By {card.by}, with {what} as predicted and as it was."
    said += " Skill is against each value's own average."
    if len(card.by_value) > MOST_VALUES:
        said += f" These are the {MOST_VALUES} commonest of {len(card.by_value):,} values."
    return said


def k_sentence(card: Scorecard) -> str:
    if not card.fold_ks:
        return f"The model uses k = {card.k:,}."
    span = " to ".join(f"{k:,}" for k in sorted({min(card.fold_ks), max(card.fold_ks)}))
    return f"The models fitted for this test, each on part of the rows, used k = {span}."


def gains_sentence(card: Scorecard) -> str:
    gain = card.gains[1]
    return (
        f"The best {gain.listed:.0%} hold {gain.found:.0%} of the rows with {card.target} = "
        f"{card.positive}, {gain.lift:.1f} times their share. The margins are for a fresh list "
        "of the same size."
    )


def best_list_sentence(card: Scorecard) -> str:
    best = card.best_list
    assert best is not None
    assumed = spelt(assumed_rate(card.target, str(card.positive), best.rate, card.is_weighted))
    if best.lowest_chance is None:
        return f"At this value and cost, no list pays. {assumed}"
    rows, found, everyone = (f"{n:,.0f}" for n in (best.rows, best.found, best.rows / best.listed))
    # Weighted rows are counted in fractions, so their rounded counts do not give the sum exactly.
    about, digits = ("about ", 3) if card.is_weighted else ("", 7)
    profit, of_all = figure(best.profit, digits), figure(best.profit_of_all, digits)
    whole = f"the {everyone} rows that these stand for" if about else f"these {everyone} rows"
    return (
        f"The list that pays best is the top {percent(best.listed)}: {about}{rows} of {whole}, "
        f"down to a chance of {percent(best.lowest_chance)}. It earns {about}{profit}: a value of "
        f"{figure(best.value, 7)} for each of its {found} with {card.target} = {card.positive}, "
        f"less a cost of {figure(best.cost, 7)} for each of the {rows}. "
        f"The whole list earns {about}{of_all}. {assumed}"
    )
