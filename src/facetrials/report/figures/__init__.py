"""The figures of one experiment's results, drawn without pyplot or any screen."""

WARM_UP = f"{__name__}.drawing:warm_up"  # for a second process that is to draw
