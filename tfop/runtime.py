"""The tool's own copy of tf/runtime/_runtime. With this name, what it makes can be unpickled."""

from tfop.project.sdk import HOME

__path__ = [str(HOME / "tf/runtime/_runtime")]
