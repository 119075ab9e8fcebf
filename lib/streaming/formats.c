/* formats.c - input and output formats, and compression. */
#include "streaming/translation.h"

#include <inttypes.h>
#include <string.h>
#include <strings.h>

#include "format/hadoop.h"

#define LOCAL_BLOCK_BYTES (32 * MR_MIB)
#define UNSPLIT_BYTES ((uint64_t)1 << 60)

static const struct input_format {
    const char *name;
    const char *records;   /* of a text file */
    const char *writables; /* of a SequenceFile */
    bool packs, counts_lines;
} input_formats[] = {
    {"TextInputFormat", .records = "offset"},
    {"KeyValueTextInputFormat", .records = "kv"},
    {"NLineInputFormat", .records = "offset", .counts_lines = true},
    {"CombineTextInputFormat", .records = "offset", .packs = true},
    {"SequenceFileInputFormat", .writables = "bare"},
    {"SequenceFileAsTextInputFormat", .writables = "text"},
    {"CombineSequenceFileInputFormat", .writables = "bare", .packs = true},
};

static const struct input_format *choose_input_format(struct mr_translation *t)
{
    const char *name = t->job->input_format;
    if (!name)
        name = mr_translation_text(t, "mapred.input.format.class", input_formats[0].name);
    for (size_t i = 0; i < MR_COUNT_OF(input_formats); i++)
        if (mr_is_hadoop_class(name, input_formats[i].name))
            return &input_formats[i];
    mr_translation_refuse(t, "the input format %s is not supported", name);
    return input_formats;
}

static void translate_splits(struct mr_translation *t, const struct input_format *format,
                             bool can_split)
{
    if (format->counts_lines) {
        if (!can_split)
            mr_translation_refuse(t, "NLineInputFormat cannot take a record delimiter");
        mr_translation_add(
            t, "--split-lines=%" PRIu64,
            mr_translation_count(t, "mapreduce.input.lineinputformat.linespermap", 1));
        return;
    }
    uint64_t size;
    if (format->packs) {
        mr_translation_add(t, "--pack");
        size = mr_translation_count(t, "mapreduce.input.fileinputformat.split.maxsize", 0);
    } else {
        size = mr_max(mr_translation_count(t, "mapreduce.input.fileinputformat.split.minsize", 0),
                      mr_translation_count(t, "fs.local.block.size", LOCAL_BLOCK_BYTES));
    }
    mr_translation_add(t, "--split-size=%" PRIu64 "b",
                       can_split && size > 0 ? mr_min(size, UNSPLIT_BYTES) : UNSPLIT_BYTES);
}

/* Returns whether the files can be split. */
static bool translate_text_input(struct mr_translation *t, const char *records)
{
    const char *delimiter = mr_translation_text(t, "textinputformat.record.delimiter", "");
    const char *separator = mr_translation_text(
        t, "mapreduce.input.keyvaluelinerecordreader.key.value.separator", "\t");
    uint64_t longest =
        mr_translation_count(t, "mapreduce.input.linerecordreader.line.maxlength", 0);
    bool is_kv = strcmp(records, "kv") == 0;
    mr_translation_add(t, "--from=hadoop-text");
    mr_translation_add(t, "--map-option=--hadoop-records=%s", records);
    if (is_kv)
        mr_translation_add(t, "--map-option=--hadoop-kv-separator=%s", separator);
    if (longest > 0)
        mr_translation_add(t, "--map-option=--hadoop-line-limit=%" PRIu64, longest);
    t->payload = is_kv ? MR_PAYLOAD_TEXT : MR_PAYLOAD_OFFSETS;
    if (is_kv || *delimiter == '\0')
        return true;
    mr_translation_add(t, "--map-option=--hadoop-delimiter=%s", delimiter);
    return false;
}

void mr_translate_input(struct mr_translation *t)
{
    const struct input_format *format = choose_input_format(t);
    const char *framing = mr_translation_framing(t, "stream.map.input");
    const char *writables = format->writables;
    bool can_split = true, as_text = writables && strcmp(writables, "text") == 0;
    t->reads_seq = writables != NULL;
    t->sends_keys = !mr_translation_flag(t, "stream.map.input.ignoreKey", format == input_formats);
    if (t->reads_seq) {
        mr_translation_add(t, "--from=seq");
        t->payload = as_text ? MR_PAYLOAD_TEXT : MR_PAYLOAD_STORED;
        writables = t->has_mapper ? writables : "text";
        t->subdirectories = MR_SUBDIRECTORIES_MAPFILES;
    } else {
        can_split = translate_text_input(t, format->records);
    }
    if (t->has_mapper && strcmp(framing, "raw") == 0) {
        if (as_text)
            mr_translation_refuse(t, "%s cannot feed rawbytes", format->name);
        writables = "rawbytes";
    }
    if (writables)
        mr_translation_add(t, "--map-option=--writables=%s", writables);
    if (mr_translation_flag(t, "mapreduce.input.fileinputformat.input.dir.recursive", false))
        t->subdirectories = MR_SUBDIRECTORIES_READ;
    translate_splits(t, format, can_split);
}

static void translate_compression(struct mr_translation *t, bool is_text)
{
    if (!mr_translation_flag(t, "mapreduce.output.fileoutputformat.compress", false))
        return;
    const char *name =
        mr_translation_text(t, "mapreduce.output.fileoutputformat.compress.codec", "DefaultCodec");
    const char *type =
        mr_translation_text(t, "mapreduce.output.fileoutputformat.compress.type", "RECORD");
    const struct mr_hadoop_codec *codec = mr_hadoop_codec_named(name);
    if (!codec) {
        mr_translation_refuse(t, "the codec %s is not supported", name);
        return;
    }
    if (is_text)
        mr_translation_add(t, "--suffix=%s", codec->suffix);
    else if (strcasecmp(type, "NONE") == 0)
        return;
    else
        mr_translation_add(t, "--output-option=--seq-compression=%s", type);
    mr_translation_add(t, "--output-option=--compress-output=%s", mr_codec_name(codec->codec));
}

void mr_translate_output(struct mr_translation *t)
{
    const char *name = t->job->output_format;
    if (!name)
        name = mr_translation_text(t, "mapred.output.format.class", "TextOutputFormat");
    bool is_text = mr_is_hadoop_class(name, "TextOutputFormat");
    if (is_text) {
        mr_translation_add(t, "--to=hadoop-text");
        mr_translation_add(
            t, "--output-option=--hadoop-joiner=%s",
            mr_translation_text(t, "mapreduce.output.textoutputformat.separator", "\t"));
    } else if (mr_is_hadoop_class(name, "SequenceFileOutputFormat")) {
        mr_translation_add(t, "--to=seq");
    } else if (mr_is_hadoop_class(name, "MapFileOutputFormat")) {
        mr_translation_add(t, "--to=mapfile");
    } else {
        mr_translation_refuse(t, "the output format %s is not supported", name);
    }

    static const char *const classes[][2] = {
        [MR_PAYLOAD_TEXT] = {"text", "text"},
        [MR_PAYLOAD_KEYS] = {"text", "null"},
        [MR_PAYLOAD_BYTES] = {"bare-bytes", "bare-bytes"},
        [MR_PAYLOAD_OFFSETS] = {"long", "text"},
    };
    if (t->payload != MR_PAYLOAD_STORED) {
        mr_translation_add(t, "--output-option=--key-class=%s", classes[t->payload][0]);
        mr_translation_add(t, "--output-option=--value-class=%s", classes[t->payload][1]);
    }
    translate_compression(t, is_text);
    if (t->job->lazy_output)
        mr_translation_add(t, "--lazy-output");
}
