"""The error that is shown to users as it stands."""


class RoseError(Exception):
    """Bad input or a state that the user can mend. The message names the value at fault and the way out."""
