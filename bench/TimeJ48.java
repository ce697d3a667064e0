import java.io.FileReader;
import java.util.Arrays;
import weka.classifiers.trees.J48;
import weka.core.Instances;

/** Prints the median seconds of five J48 fits on an ARFF file, after three that warm the JVM. */
public class TimeJ48 {
    public static void main(String[] paths) throws Exception {
        Instances rows = new Instances(new FileReader(paths[0]));
        rows.setClassIndex(rows.numAttributes() - 1);
        double[] seconds = new double[8];
        for (int i = 0; i < seconds.length; i++) {
            long start = System.nanoTime();
            new J48().buildClassifier(rows);
            seconds[i] = (System.nanoTime() - start) / 1e9;
        }
        Arrays.sort(seconds, 3, 8);
        System.out.println(seconds[5]);
    }
}
