import java.io.FileReader;
import java.io.PrintWriter;
import weka.classifiers.trees.J48;
import weka.core.Instances;
import weka.core.Utils;

/** For each argument "stem options", trains on stem.arff and writes J48's tree to stem.tree and
 *  its probabilities and class for the rows of stem.test.arff to stem.proba. */
public class RunJ48 {
    static Instances read(String path) throws Exception {
        try (FileReader file = new FileReader(path)) {
            Instances rows = new Instances(file);
            rows.setClassIndex(rows.numAttributes() - 1);
            return rows;
        }
    }

    public static void main(String[] jobs) throws Exception {
        for (String job : jobs) {
            String[] parts = job.split(" ", 2);
            J48 tree = new J48();
            tree.setOptions(Utils.splitOptions(parts[1]));
            tree.buildClassifier(read(parts[0] + ".arff"));
            try (PrintWriter out = new PrintWriter(parts[0] + ".tree")) {
                out.print(tree);
            }
            Instances test = read(parts[0] + ".test.arff");
            try (PrintWriter out = new PrintWriter(parts[0] + ".proba")) {
                for (int i = 0; i < test.numInstances(); i++) {
                    for (double p : tree.distributionForInstance(test.instance(i))) {
                        out.print(p + " ");
                    }
                    out.println(tree.classifyInstance(test.instance(i)));
                }
            }
        }
    }
}
