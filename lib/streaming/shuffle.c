/* shuffle.c - the partitioner and the comparator. */
#include "streaming/translation.h"

#include <inttypes.h>
#include <string.h>

#include "format/seq_header.h"

static char field_separator(struct mr_translation *t)
{
    static const char name[] = "mapreduce.map.output.key.field.separator";
    const char *separator = mr_translation_text(t, name, "\t");
    if (strlen(separator) != 1)
        mr_translation_refuse(t, "%s must be one byte", name);
    return separator[0];
}

static void translate_partitioner(struct mr_translation *t)
{
    const char *name = t->job->partitioner;
    if (!name)
        name = mr_translation_text(t, "mapred.partitioner.class", "HashPartitioner");
    if (mr_is_hadoop_class(name, "HashPartitioner")) {
        mr_translation_add(t, "--partitioner=hadoop");
    } else if (mr_is_hadoop_class(name, "KeyFieldBasedPartitioner")) {
        uint64_t fields = mr_translation_count(t, "num.key.fields.for.partition", 0);
        const char *keys =
            fields > 0 ? mr_words_add(&t->scratch, "-k1,%" PRIu64, fields)
                       : mr_translation_text(t, "mapreduce.partition.keypartitioner.options", "");
        mr_translation_add(t, "--partitioner=hadoop-fields:-t%c %s", field_separator(t), keys);
    } else {
        mr_translation_refuse(t, "the partitioner %s is not supported", name);
    }
}

/* Cuts the next word off `*text`, and the one after it too if the first is a bare -k. */
static const char *next_option(struct mr_translation *t, const char **text)
{
    static const char blanks[] = " \t\r\n";
    const char *word = *text + strspn(*text, blanks);
    bool is_key = strncmp(word, "-k", 2) == 0;
    if (is_key)
        word += 2 + strspn(word + 2, blanks);
    *text = word + strcspn(word, blanks);
    return mr_words_add(&t->scratch, "%s%.*s", is_key ? "-k" : "", (int)(*text - word), word);
}

/* Hadoop's keys are a subset of sort(1)'s, but mr-run takes -n and -r only as their modifiers. */
static void translate_key_fields(struct mr_translation *t)
{
    static const char name[] = "mapreduce.partition.keycomparator.options";
    const char *const options = mr_translation_text(t, name, "");
    bool numeric = false, reverse = false, has_keys = false;
    const char *option;
    for (const char *rest = options; *(option = next_option(t, &rest));) {
        bool is_key = strncmp(option, "-k", 2) == 0;
        const char *body = option + 1 + is_key;
        if (option[0] != '-' || !*body || body[strspn(body, is_key ? "0123456789.,nr" : "nr")])
            mr_translation_refuse(t, "%s: cannot understand %s", name, option);
        has_keys |= is_key;
        numeric |= !is_key && strchr(body, 'n');
        reverse |= !is_key && strchr(body, 'r');
    }
    const char *modifiers = numeric ? (reverse ? "nr" : "n") : (reverse ? "r" : "");
    for (const char *rest = has_keys ? options : "-k1"; *(option = next_option(t, &rest));)
        if (option[1] == 'k')
            mr_translation_add(t, "--key=%s%s", option + 2, strpbrk(option, "nr") ? "" : modifiers);
    /* Hadoop groups by the whole key whatever the order. Only aggregate asks us for groups. */
    if (mr_is_aggregate(t->job->reducer) || mr_is_aggregate(t->job->combiner))
        mr_translation_add(t, "--key=1");
    mr_translation_add(t, "--field-separator=%c", field_separator(t));
}

static void keep_class(struct mr_translation *t, const char *side, const struct mr_seq_field *field)
{
    mr_translation_add(t, "--output-option=--%s-class=%s%s", side,
                       field->type == MR_WRITABLE_RAW ? "raw:" : "", field->class_name);
}

/* A SequenceFile's classes do not survive the shuffle, so the output is told of them. Returns the
 * type of its keys. */
static enum mr_writable keep_classes(struct mr_translation *t, const char *path)
{
    struct mr_stream *stream = mr_stream_open(path, &(struct mr_stream_config){0}, t->err);
    struct mr_seq_header *header =
        stream ? mr_seq_header_read(stream, MR_WRITABLES_TEXT, t->err) : NULL;
    enum mr_writable type = header ? header->key.type : MR_WRITABLE_TEXT;
    t->failed = !header;
    if (header) {
        keep_class(t, "key", &header->key);
        keep_class(t, "value", &header->value);
    }
    mr_seq_header_free(header);
    mr_stream_close(stream);
    return type;
}

/* With no mapper, the keys keep the type that the input format gave them. */
static void translate_typed_keys(struct mr_translation *t, const struct mr_words *inputs)
{
    enum mr_writable type = t->payload == MR_PAYLOAD_OFFSETS ? MR_WRITABLE_LONG : MR_WRITABLE_TEXT;
    if (t->payload == MR_PAYLOAD_STORED && inputs->count > 0 && !t->failed)
        type = keep_classes(t, inputs->items[0]);
    if (type == MR_WRITABLE_TEXT)
        return;
    if (type < MR_WRITABLE_BYTE || type > MR_WRITABLE_VLONG || t->reducers > 1 ||
        !mr_is_identity(t->job->reducer) || !mr_is_identity(t->job->combiner))
        mr_translation_refuse(t, "with no -mapper the keys are not Text; give -mapper cat");
    mr_translation_add(t, "--key=1n");
}

void mr_translate_shuffle(struct mr_translation *t, const struct mr_words *inputs)
{
    const char *comparator = mr_translation_text(t, "mapreduce.job.output.key.comparator.class", 0);
    translate_partitioner(t);
    translate_typed_keys(t, inputs);
    if (comparator && mr_is_hadoop_class(comparator, "KeyFieldBasedComparator"))
        translate_key_fields(t);
    else if (comparator && !mr_is_hadoop_class(comparator, "Text$Comparator"))
        mr_translation_refuse(t, "the comparator %s is not supported", comparator);
    if (mr_translation_flag(t, "mapreduce.map.output.compress", false))
        mr_translation_add(t, "--compress-maps=lz4");
}
