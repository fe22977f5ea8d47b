"""Tokens, and what each may do."""

import hmac
import re
from collections.abc import Mapping
from typing import Literal

from henka.errors import InputError

Right = Literal["read", "write", "admin"]
Tokens = Mapping[bytes, frozenset[Right]]

EVERYTHING = frozenset[Right]({"read", "write", "admin"})
VARIABLES: dict[Right, str] = {"read": "HENKA_READ_TOKEN", "write": "HENKA_WRITE_TOKEN", "admin": "HENKA_TOKEN"}


def read_tokens(environment: Mapping[str, str]) -> Tokens:
    """A numbered variable, such as HENKA_WRITE_TOKEN_2, adds another token of its kind."""
    tokens: dict[bytes, frozenset[Right]] = {}
    for right, variable in VARIABLES.items():
        for name, value in environment.items():
            if re.fullmatch(rf"{variable}(_\d+)?", name) and (token := value.strip()):
                if not token.isprintable():
                    raise InputError(f"{name} holds a line break or another character that no header can carry")
                rights = EVERYTHING if right == "admin" else frozenset({right})
                tokens[token.encode()] = rights | tokens.get(token.encode(), rights)
    return tokens


def rights_of(presented: list[bytes], tokens: Tokens) -> frozenset[Right]:
    """Every token is compared, each in constant time."""
    return frozenset[Right]().union(
        *[rights for token, rights in tokens.items() for each in presented if hmac.compare_digest(each, token)]
    )
