"""What `henka serve` was told, by option or by HENKA_* variable."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from henka_service import limits
from henka_service.access import Tokens

if TYPE_CHECKING:
    from henka_service.config import Config


@dataclass(frozen=True, kw_only=True, repr=False)  # Several fields may hold secrets.
class Options:
    host: str = "127.0.0.1"
    port: int = 8470
    store: str | None = None
    config: Path | None = None
    webhook: str | None = None
    push_scores: str | None = None
    tokens: Tokens = field(default_factory=dict)
    no_token: bool = False
    max_streams: int = limits.STREAMS
    expire_after: int = limits.IDLE
    cache_memory: int | None = None
    keep_alerts: int = limits.ALERTS

    @property
    def url(self) -> str:
        return f"http://[{self.host}]:{self.port}" if ":" in self.host else f"http://{self.host}:{self.port}"

    def load_config(self) -> "Config":
        import structlog

        from henka_service.config import load_config

        config = load_config(self.config).with_webhook(self.webhook)
        for warning in config.warnings:
            structlog.get_logger().warning(warning)
        return config
