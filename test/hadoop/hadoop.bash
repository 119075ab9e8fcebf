# Sourced by the scripts here. Gives them $work, an empty directory that goes when they end, and
# `hadoop CLASS ARG...`, which runs one of the Java programs here. Exits with 77 if it cannot.

if ! compgen -G "${HADOOP_JARS:-}/hadoop-client-api-*.jar" >/dev/null || ! command -v javac >/dev/null; then
	cat >&2 <<-'END'
		This needs a JDK, and HADOOP_JARS set to a directory with Hadoop's client jars, such as:
		    micromamba create -p ~/spark --no-deps -c conda-forge pyspark
		    export HADOOP_JARS=$(dirname "$(find ~/spark -name 'hadoop-client-api-*.jar')")
	END
	exit 77
fi

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

hadoop() {
	java -cp "$HADOOP_JARS/*" "$(dirname "${BASH_SOURCE[0]}")/$1.java" "${@:2}"
}
