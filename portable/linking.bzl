"""How the libraries of portable ops are linked, on each system."""

def by_system(linux, windows = [], macos = []):
    """Chooses by the system that the build is for.

    Args:
      linux: The value for Linux and Android.
      windows: The value for Windows.
      macos: The value for macOS.

    Returns:
      A select() of the three.
    """
    return select({
        Label("@platforms//os:macos"): macos,
        Label("@platforms//os:windows"): windows,
        "//conditions:default": linux,
    })
