"""The public face of the accounts of some predictions."""

from collections.abc import Sequence
from typing import Any

from nearkin.accounts import Account
from nearkin.fitted import Fitted
from nearkin.report.account_text import account_text
from nearkin.report.words import text_width


class Explanation(Sequence[Account]):
    """An account for each row. It prints as text, and draws itself in a notebook."""

    def __init__(self, fitted: Fitted, accounts: list[Account]) -> None:
        self.fitted, self.accounts = fitted, accounts

    def __len__(self) -> int:
        return len(self.accounts)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return Explanation(self.fitted, self.accounts[index])
        return self.accounts[index]

    def __repr__(self) -> str:
        width = text_width()
        texts = (account_text(account, self.fitted, width) for account in self.accounts)
        return f"\n\n{'-' * min(width, 100)}\n\n".join(texts)

    def _repr_html_(self) -> str:
        from nearkin.report.notebook import explanation_html

        return explanation_html(self.fitted, self.accounts)
