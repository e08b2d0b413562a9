*.sh text eol=lf
*.mk text eol=lf
Makefile text eol=lf
