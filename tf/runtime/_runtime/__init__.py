"""What an op's package needs at run time. The build copies it, so a wheel does not need tfop.

Only a module or a folder for_NAME imports the framework NAME. The others need only the standard
library. All imports within the package are relative, as each copy has another name. This file
holds no code, as those who import a copy by its path do not run it.
"""
