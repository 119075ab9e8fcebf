/* Every format and codec through one round trip, and record streams through every cut and flip. */
#include <unistd.h>

#include "base/memory.h"
#include "check.h"
#include "format/formats.h"
#include "format/input.h"
#include "format/parts.h"
#include "format/pump.h"

static const struct mr_temp_dirs temp;
static struct mr_error err;

struct data {
    struct mr_buffer bytes;
    struct mr_record *records;
    size_t count;
};

static struct mr_slice make_bytes(struct data *data, size_t size, bool binary,
                                  struct mr_random *random)
{
    static const uint8_t alphabet[] = {'a', 'b', 0xff, 0, '\\', '\t', '\n', '\r'};
    struct mr_slice made = {data->bytes.data + data->bytes.size, size};
    for (size_t i = 0; i < size; i++)
        data->bytes.data[data->bytes.size++] = alphabet[mr_random_below(random, binary ? 8 : 5)];
    return made;
}

static struct data make_data(enum mr_format format, size_t bytes, struct mr_random *random)
{
    struct data data = {0};
    CHECK_OK(mr_buffer_reserve(&data.bytes, bytes + 400000, &err));
    CHECK((data.records = mr_alloc(bytes / 4 + 1, sizeof *data.records, &err)));
    size_t usual = (size_t)2 << mr_random_below(random, 8);
    for (; data.bytes.size + 4 * data.count < bytes; data.count++) {
        size_t most = mr_random_below(random, 3000) ? usual : 150000;
        size_t key_size = format == MR_FORMAT_FIXED ? 7 : mr_random_below(random, most);
        size_t value_size = mr_format_has_values(format) ? mr_random_below(random, most) : 0;
        data.records[data.count].key =
            make_bytes(&data, key_size, format != MR_FORMAT_LINES, random);
        data.records[data.count].value = make_bytes(&data, value_size, true, random);
    }
    return data;
}

static void free_data(struct data *data)
{
    mr_buffer_free(&data->bytes);
    free(data->records);
}

static void write_data(const struct data *data, const struct mr_output_config *config)
{
    struct mr_sink *sink = mr_output_open(config, &err);
    CHECK_THAT(sink, "%s", err.message);
    for (size_t at = 0; at < data->count; at += MR_BATCH_RECORDS) {
        struct mr_batch batch = {data->records + at, mr_min(MR_BATCH_RECORDS, data->count - at),
                                 .origin = NULL};
        CHECK_OK(mr_sink_write(sink, &batch, &err));
    }
    CHECK_OK(mr_sink_finish(sink, &err));
    mr_sink_close(sink);
}

/* Expects records `first`, `first` + `step` and so on. Returns -1 if the file is refused. */
static int read_back(const char *path, const struct mr_input_config *config,
                     const struct data *data, size_t first, size_t step)
{
    struct mr_source *source = mr_input_open(&path, 1, config, &err);
    struct mr_batch batch;
    ssize_t count = -1;
    while (source && (count = mr_source_next(source, &batch, &err)) > 0) {
        for (size_t i = 0; i < batch.count; i++, first += step) {
            CHECK(first < data->count);
            CHECK_THAT(mr_slice_equal(batch.records[i].key, data->records[first].key), "%zu",
                       first);
            CHECK(mr_slice_equal(batch.records[i].value, data->records[first].value));
        }
    }
    CHECK(count < 0 || first >= data->count);
    mr_source_close(source);
    return (int)count;
}

static struct mr_buffer load(const char *path)
{
    struct mr_buffer content = {0};
    FILE *file = fopen(path, "rbe");
    CHECK(file);
    do {
        CHECK_OK(mr_buffer_reserve(&content, MR_MIB, &err));
        content.size += fread(content.data + content.size, 1, MR_MIB, file);
    } while (!feof(file));
    CHECK(fclose(file) == 0);
    return content;
}

static void save(const char *path, const uint8_t *data, size_t size)
{
    unlink(path);
    FILE *file = fopen(path, "wbe");
    CHECK(file && fwrite(data, 1, size, file) == size && fclose(file) == 0);
}

static void check_round_trip(enum mr_format format, enum mr_codec codec, size_t bytes,
                             struct mr_random *random)
{
    printf("%s, %s, %zu bytes\n", mr_format_name(format), mr_codec_name(codec), bytes);
    struct data data = make_data(format, bytes, random);
    struct mr_output_config out = {"one",
                                   {format, .fixed_bytes = 7},
                                   .codec = codec,
                                   .escaped = format == MR_FORMAT_KV,
                                   .temp = &temp};
    struct mr_input_config in = {format, .fixed_bytes = 7, .escaped = out.escaped,
                                 .turn_bytes = 1 + mr_random_below(random, bytes + 1)};
    in.turn_bytes = mr_max(in.turn_bytes >> mr_random_below(random, 8), bytes / 500 + 1);
    write_data(&data, &out);
    CHECK_OK(read_back("one", &in, &data, 0, 1));

    /* A copy on several threads, in other turns and chunks, must have the same bytes. */
    out.path = "two";
    out.threads = 3;
    out.memory_bytes = (size_t)1 << (16 + mr_random_below(random, 10));
    struct mr_source *source = mr_input_open((const char *[]){"one"}, 1, &in, &err);
    struct mr_sink *sink = mr_output_open(&out, &err);
    CHECK(source && sink);
    CHECK_OK(mr_pump(source, sink, out.threads, SIZE_MAX, &err));
    CHECK_OK(mr_sink_finish(sink, &err));
    mr_source_close(source);
    mr_sink_close(sink);
    struct mr_buffer one = load("one"), two = load("two");
    CHECK(mr_slice_equal(mr_buffer_slice(&one), mr_buffer_slice(&two)));
    mr_buffer_free(&one);
    mr_buffer_free(&two);
    free_data(&data);
}

static void write_parts(const struct data *data, uint32_t count, enum mr_codec codec)
{
    struct mr_output_config out = {
        "one", {.format = MR_FORMAT_REC}, .parts = count, .codec = codec, .temp = &temp};
    struct mr_sink *parts = mr_parts_open(&(struct mr_parts_config){.output = out}, &err);
    CHECK(parts);
    for (size_t i = 0; i < data->count; i++)
        CHECK_OK(mr_parts_write(parts, &(struct mr_batch){data->records + i, 1, .origin = NULL},
                                (uint32_t[]){(uint32_t)(i % count)}, &err));
    CHECK_OK(mr_sink_finish(parts, &err));
    mr_sink_close(parts);
}

static void check_parts(uint32_t count, size_t bytes, struct mr_random *random)
{
    struct data data = make_data(MR_FORMAT_REC, bytes, random);
    write_parts(&data, count, MR_CODEC_NONE);
    for (uint32_t part = 0; part < count; part++)
        CHECK_OK(read_back("one", &(struct mr_input_config){.has_part = true, .part = part}, &data,
                           part, count));
    CHECK(read_back("one", &(struct mr_input_config){.has_part = true, .part = count}, &data, 0,
                    1) < 0);
    free_data(&data);
}

static void check_damage(enum mr_codec codec, struct mr_random *random)
{
    struct data data = make_data(MR_FORMAT_REC, 400, random);
    write_parts(&data, 1, codec);
    struct mr_buffer whole = load("one");
    const struct mr_input_config detect = {0};
    for (size_t at = 0; at < whole.size; at++) {
        save("two", whole.data, at + 1);
        CHECK_THAT((read_back("two", &detect, &data, 0, 1) < 0) == (at + 1 < whole.size), "cut %zu",
                   at);
        uint8_t flip = (uint8_t)(1 + mr_random_below(random, 255));
        whole.data[at] ^= flip;
        save("two", whole.data, whole.size);
        CHECK_THAT(read_back("two", &detect, &data, 0, 1) < 0, "flip %zu", at);
        CHECK_THAT(strncmp(err.message, "two: offset ", 12) == 0, "%s", err.message);
        whole.data[at] ^= flip;
    }
    mr_buffer_free(&whole);
    free_data(&data);
}

/* A mapper can make one. Its pages are never touched. */
static void check_record_past_the_limit(void)
{
    size_t half = MR_MAX_RECORD_BYTES / 2;
    uint8_t *pages = mr_pages_map(half + 1 + MR_SLACK, &err);
    struct mr_record record = {{pages, half}, {pages, half + 1}};
    struct mr_output_config out = {"one", {.format = MR_FORMAT_REC}, .temp = &temp};
    struct mr_sink *sink = mr_output_open(&out, &err);
    CHECK(pages && sink &&
          mr_sink_write(sink, &(struct mr_batch){&record, 1, .origin = NULL}, &err) < 0);
    CHECK_THAT(strstr(err.message, "past the limit of 1.5 GiB"), "%s", err.message);
    mr_sink_close(sink);
    mr_pages_unmap(pages, half + 1 + MR_SLACK);
}

int main(void)
{
    static const struct {
        enum mr_format format;
        enum mr_codec codec;
    } cases[] = {
        {MR_FORMAT_LINES, MR_CODEC_NONE}, {MR_FORMAT_LINES, MR_CODEC_GZIP},
        {MR_FORMAT_LINES, MR_CODEC_LZ4},  {MR_FORMAT_KV, MR_CODEC_NONE},
        {MR_FORMAT_KV, MR_CODEC_ZSTD},    {MR_FORMAT_FIXED, MR_CODEC_NONE},
        {MR_FORMAT_RAW, MR_CODEC_NONE},   {MR_FORMAT_REC, MR_CODEC_NONE},
        {MR_FORMAT_REC, MR_CODEC_ZLIB},   {MR_FORMAT_REC, MR_CODEC_ZSTD},
        {MR_FORMAT_REC, MR_CODEC_LZ4},
    };
    struct mr_random random = check_random();
    char *directory = mr_format(&err, "%s/format-XXXXXX", mr_temp_dir(&temp, 0));
    CHECK(directory && mkdtemp(directory) && chdir(directory) == 0);
    for (unsigned round = 0; round < check_rounds(1); round++) {
        for (size_t i = 0; i < MR_COUNT_OF(cases); i++)
            for (unsigned bits = 0; bits <= 21; bits += 3)
                check_round_trip(cases[i].format, cases[i].codec,
                                 mr_random_below(&random, (size_t)1 << bits), &random);
        check_parts(5, 10, &random);
        check_parts(3, 5 * MR_MIB, &random);
        check_parts(300, 3 * MR_MIB, &random);
        check_damage(MR_CODEC_NONE, &random);
        check_damage(MR_CODEC_ZSTD, &random);
    }
    check_record_past_the_limit();
    CHECK(unlink("one") == 0 && unlink("two") == 0 && rmdir(directory) == 0);
    free(directory);
    return 0;
}
