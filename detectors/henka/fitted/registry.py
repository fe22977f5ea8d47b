"""Every method, by name. A new one takes a file and a line here."""

from henka.fitted import gaussian, hotelling
from henka.fitted.method import Method

METHODS: dict[str, type[Method]] = {
    method.name: method
    for method in (
        gaussian.Gaussian,
        hotelling.Hotelling,
    )
}
