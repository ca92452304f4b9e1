# cmake -DDEPFILE=<file> -P <this>
# protoc writes one path a line, and does not escape the spaces in them.
file(READ "${DEPFILE}" rule)
string(REPLACE " " "\\ " rule "${rule}")
string(REPLACE "\\ \\\n" " \\\n" rule "${rule}")
string(REPLACE "\n\\ " "\n " rule "${rule}")
string(REPLACE ":\\ " ": " rule "${rule}")
file(WRITE "${DEPFILE}" "${rule}")
