import java.io.BufferedOutputStream;
import java.io.File;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.charset.StandardCharsets;
import java.util.Random;
import java.util.function.Supplier;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.*;
import org.apache.hadoop.io.SequenceFile.CompressionType;
import org.apache.hadoop.io.compress.CompressionCodec;
import org.apache.hadoop.io.compress.CompressionCodecFactory;
import org.apache.hadoop.util.ReflectionUtils;

/**
 * Hadoop's side of the exchange. What Hadoop holds a file to contain is put in FILE.txt.
 *
 * <p>write DIRECTORY SEED: make files of every kind from random data.
 * <p>read FILE...: read SequenceFiles, and MapFiles both in order and by key.
 */
public final class Files {
    private static final Configuration CONF = new Configuration();
    private static Random random;

    private static long number() {
        return random.nextLong() >> random.nextInt(64);
    }

    private static int length() {
        return random.nextInt(2000) == 0 ? random.nextInt(300_000) : random.nextInt(40);
    }

    private static Text text() {
        StringBuilder text = new StringBuilder();
        for (int left = length(); left > 0; left--)
            text.append("aeiou xyz\u00e9\u4e16".charAt(random.nextInt(11)));
        return new Text(text.toString());
    }

    private static BytesWritable bytes() {
        byte[] bytes = new byte[length()];
        random.nextBytes(bytes);
        return new BytesWritable(bytes);
    }

    /** Past 2^63, Java 17 prints some numbers with other digits than we do. */
    private static double real(double largest) {
        double value = (2 * random.nextDouble() - 1) * largest;
        return value / Math.pow(10, random.nextInt(30));
    }

    private static OutputStream listing(String file) throws IOException {
        return new BufferedOutputStream(new FileOutputStream(file + ".txt"));
    }

    private static void list(OutputStream out, Writable key, Writable value) throws IOException {
        out.write((key + "\t" + value + "\n").getBytes(StandardCharsets.UTF_8));
    }

    private static SequenceFile.Writer.Option compression(CompressionType type, String name) {
        CompressionCodec codec = new CompressionCodecFactory(CONF).getCodecByName(name);
        return SequenceFile.Writer.compression(type, codec);
    }

    private static void writeSequence(String file, Supplier<Writable> keys,
            Supplier<Writable> values, CompressionType type, String codec) throws IOException {
        try (OutputStream out = listing(file);
                SequenceFile.Writer writer = SequenceFile.createWriter(CONF,
                        SequenceFile.Writer.file(new Path(file)),
                        SequenceFile.Writer.keyClass(keys.get().getClass()),
                        SequenceFile.Writer.valueClass(values.get().getClass()),
                        compression(type, codec))) {
            for (int left = type == CompressionType.RECORD ? 300 : 20_000; left > 0; left--) {
                Writable key = keys.get(), value = values.get();
                writer.append(key, value);
                list(out, key, value);
            }
        }
    }

    private static void writeMap(String directory, CompressionType type) throws IOException {
        try (OutputStream out = listing(directory);
                MapFile.Writer writer = new MapFile.Writer(CONF, new Path(directory),
                        MapFile.Writer.keyClass(LongWritable.class),
                        MapFile.Writer.valueClass(Text.class), compression(type, "default"))) {
            for (long key = -50_000; key < 50_000; key += 1 + random.nextInt(9)) {
                Text value = text();
                writer.append(new LongWritable(key), value);
                list(out, new LongWritable(key), value);
            }
        }
    }

    private static void writeTypes(String file, Supplier<Writable> keys, Supplier<Writable> values)
            throws IOException {
        writeSequence(file + ".seq", keys, values, CompressionType.NONE, "default");
    }

    private static void write(String to) throws IOException {
        writeTypes(to + "/text-bytes", Files::text, Files::bytes);
        writeTypes(to + "/int-long", () -> new IntWritable((int) number()),
                () -> new LongWritable(number()));
        writeTypes(to + "/vint-vlong", () -> new VIntWritable((int) number()),
                () -> new VLongWritable(number()));
        writeTypes(to + "/byte-short", () -> new ByteWritable((byte) number()),
                () -> new ShortWritable((short) number()));
        writeTypes(to + "/float-double", () -> new FloatWritable((float) real(9e18)),
                () -> new DoubleWritable(real(9e18)));
        writeTypes(to + "/null-boolean", NullWritable::get,
                () -> new BooleanWritable(random.nextBoolean()));
        for (CompressionType type : CompressionType.values()) {
            writeMap(to + "/" + type + ".map", type);
            if (type == CompressionType.NONE)
                continue;
            for (String codec : "default deflate gzip bzip2 snappy lz4".split(" "))
                writeSequence(to + "/" + type + "-" + codec + ".seq", Files::text, Files::text,
                        type, codec);
        }
    }

    private static Writable blank(Class<?> type) {
        return (Writable) ReflectionUtils.newInstance(type, CONF);
    }

    /** Reads the file as three splits, which shows that its sync markers are sound. */
    private static void readSequence(String file, OutputStream out) throws IOException {
        long size = new File(file).length();
        for (int i = 0; i < 3; i++) {
            long start = size * i / 3, end = size * (i + 1) / 3;
            var split = new org.apache.hadoop.mapred.FileSplit(new Path(file), start, end - start,
                    new String[0]);
            try (var reader = new org.apache.hadoop.mapred.SequenceFileRecordReader<Writable,
                    Writable>(CONF, split)) {
                Writable key = blank(reader.getKeyClass()), value = blank(reader.getValueClass());
                while (reader.next(key, value))
                    list(out, key, value);
            }
        }
    }

    private static void readMap(String directory, OutputStream out) throws IOException {
        try (MapFile.Reader scan = new MapFile.Reader(new Path(directory), CONF);
                MapFile.Reader index = new MapFile.Reader(new Path(directory), CONF)) {
            WritableComparable<?> key = (WritableComparable<?>) blank(scan.getKeyClass());
            Writable value = blank(scan.getValueClass()), found = blank(scan.getValueClass());
            for (int count = 0; scan.next(key, value); count++) {
                list(out, key, value);
                if (count % 97 == 0 && !value.equals(index.get(key, found)))
                    throw new IOException(directory + ": the index does not lead to " + key);
            }
        }
    }

    public static void main(String[] args) throws IOException {
        if (args[0].equals("write")) {
            random = new Random(Long.parseLong(args[2]));
            write(args[1]);
            return;
        }
        for (int i = 1; i < args.length; i++) {
            try (OutputStream out = listing(args[i])) {
                if (new File(args[i]).isDirectory())
                    readMap(args[i], out);
                else
                    readSequence(args[i], out);
            }
        }
    }
}
