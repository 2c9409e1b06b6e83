from pathlib import Path

import pytest

from unstick._store.config_file import ConfigError, parse_config


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ("action = 'allow'", r"asks.rules\[1\]: an allow rule needs a pattern"),
        ("action = 'deny'\npattern = 'rm\xa0*'", r"asks.rules\[1\].pattern: .* U\+00A0"),
    ],
)
def test_a_slip_that_would_allow_more_than_it_seems_is_refused(rule, message):
    with pytest.raises(ConfigError, match=message):
        parse_config(f"[[asks.rules]]\npermission = 'bash'\n{rule}", Path("config.toml"))
