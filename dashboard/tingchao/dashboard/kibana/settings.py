from tingchao.core.endpoint import Endpoint


class KibanaSettings(Endpoint):
    """With a `url`, `tingchao setup` installs the dashboard there. End it with `/s/NAME` for a space."""
